"""Finds the GGUF file of an embedded model: on disk, on the hub, or converted once from its weights."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from models.errors import UnusableModelError
from models.hub import (
    LOCK_SECONDS,
    REVISIONS,
    NotOnHubError,
    cached,
    fetch,
    is_whole,
    note_size,
    weights_folder,
)
from models.pruning import UNFINISHED

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
QUANTISATION = "Q8_0"

_HUB_NAME = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:/(.+\.gguf))?")
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)
_SMALL_PARAMETERS = 4e9
_SMALL_BYTES = 2.4e9  # that many parameters at 4 to 5 bits each


@dataclass(frozen=True)
class Weights:
    name: str  # a GGUF file, OWNER/REPO or OWNER/REPO/FILE.gguf

    @property
    def small(self) -> bool:
        """Under about 4B parameters, judged without loading: by the name, else by the file's size."""
        if size := _SIZE_IN_NAME.search(Path(self.name).name):
            return float(size[1]) * (1e9 if size[2] in "bB" else 1e6) < _SMALL_PARAMETERS
        path = self.on_disk()
        return path is None or path.stat().st_size < _SMALL_BYTES

    def on_disk(self) -> Path | None:
        """The GGUF, if it is here and whole. Downloads nothing."""
        if (path := Path(self.name).expanduser()).is_file():
            return path.resolve()
        repo, filename = self._on_hub()
        if filename:
            return cached(repo, filename)
        converted = _conversion_of(repo)
        if is_whole(converted):
            return converted
        return next(filter(None, (cached(*place) for place in _makers_ggufs(repo))), None)

    def obtain(self) -> Path:
        """The GGUF, downloaded or converted if need be."""
        if path := self.on_disk():
            return path
        repo, filename = self._on_hub()
        if filename:
            return fetch(repo, filename)
        if not cached(repo, "model.safetensors"):
            for place in _makers_ggufs(repo):
                with suppress(NotOnHubError):
                    return fetch(*place)
        return _convert_once(repo)

    def _on_hub(self) -> tuple[str, str | None]:
        match = _HUB_NAME.fullmatch(self.name)
        if not match or (match[2] is None and self.name.endswith(".gguf")):
            raise UnusableModelError(
                f"There is no model file {self.name}. Set STOREDESK_MODEL to "
                "local:PATH.gguf, local:OWNER/REPO or local:OWNER/REPO/FILE.gguf."
            )
        return match[1], match[2]


def _makers_ggufs(repo: str) -> list[tuple[str, str]]:
    """Where a model's maker may publish a GGUF in our quantisation: each repository and file name."""
    if repo in REVISIONS:  # a GGUF may have been made from another revision
        return []
    model = repo.removesuffix("-GGUF")
    filename = f"{model.partition('/')[2]}-{QUANTISATION}.gguf"
    return [(f"{model}-GGUF", spelling) for spelling in (filename.lower(), filename)]


def _conversion_of(repo: str) -> Path:
    parts = (repo.replace("/", "--"), REVISIONS.get(repo, "")[:8], QUANTISATION)
    return weights_folder() / f"{'-'.join(filter(None, parts))}.gguf"


def _convert_once(repo: str) -> Path:
    from filelock import FileLock

    from models.convert import convert

    path = _conversion_of(repo)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=LOCK_SECONDS):
            if is_whole(path):  # by another process, while we waited
                return path
            print(f"Preparing {repo} as {QUANTISATION}, once.", file=sys.stderr)
            with _drafting(path, UNFINISHED) as unfinished:
                convert(partial(fetch, repo), unfinished)
    except OSError as error:
        raise UnusableModelError(
            f"Could not store the model in {path.parent}: {error.strerror or error}. "
            "Free some space, or set STOREDESK_WEIGHTS to another folder."
        ) from error
    return path


def publish(unfinished: Path, path: Path) -> None:
    """Give a large file its name only once all of it is on the disk."""
    with unfinished.open("r+b") as file:
        os.fsync(file)
    unfinished.replace(path)


def keep(path: Path, content: bytes) -> None:
    """Store what can be made again, if there is room for it."""
    with suppress(OSError), _drafting(path, f".{os.getpid()}{UNFINISHED}") as unfinished:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)


@contextmanager
def _drafting(path: Path, suffix: str) -> Iterator[Path]:
    unfinished = path.with_suffix(suffix)
    try:
        yield unfinished
        publish(unfinished, path)
        note_size(path)
    finally:
        unfinished.unlink(missing_ok=True)
