"""The image is not built here, but its settings can be held against the code that reads them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.command_line import ROOT

WHERE = """
from huggingface_hub.constants import HF_HUB_CACHE
from models.hub import weights_folder
print(HF_HUB_CACHE, weights_folder())
"""


def test_downloaded_and_converted_models_are_on_a_volume_that_outlives_the_container():
    [variables] = re.findall(r"(?m)^ENV (.*)", (ROOT / "Dockerfile").read_text())
    outside = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment = outside | dict(pair.split("=") for pair in variables.split())
    found = subprocess.check_output([sys.executable, "-c", WHERE], env=environment, cwd=ROOT, text=True)
    downloads, converted = map(Path, found.split())
    compose = yaml.safe_load((ROOT / "compose.yaml").read_text())
    for service in ("serve", "worker"):
        mounts = (volume.split(":") for volume in compose["services"][service]["volumes"])
        kept = [mount[1] for mount in mounts if mount[0] in compose["volumes"]]
        assert any(map(downloads.is_relative_to, kept)) and any(map(converted.is_relative_to, kept))
