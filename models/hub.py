"""Model files from the Hugging Face hub, kept in caches that every Storedesk home shares."""

import hashlib
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from models.errors import UnusableModelError
from models.failures import brief

_LOOKUP_SECONDS = 15
LOCK_SECONDS = 3600  # for another process to download or convert the same model
# The revisions of the default models. The adapters were trained on exactly these weights.
REVISIONS = {
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}


class NotOnHubError(UnusableModelError):
    """The hub was reached, and does not give this file."""

    def __init__(self, name: str, status: int) -> None:
        super().__init__(
            f"Hugging Face does not give {name} (HTTP {status}). "
            "Check the model's name; a gated model needs HF_TOKEN."
        )
        self.status = status


def weights_folder() -> Path:
    """Where converted weights live. Downloads stay in the hub's own cache."""
    return Path(os.environ.get("STOREDESK_WEIGHTS") or user_cache_path("storedesk") / "weights")


def cached(repo: str, filename: str) -> Path | None:
    """The file, if it is already on this machine and whole. Never touches the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repo, filename, revision=REVISIONS.get(repo))
    return Path(found) if isinstance(found, str) and is_whole(Path(found)) else None


def fetch(repo: str, filename: str) -> Path:
    """The file from the cache, or else downloaded, with its size and progress on standard error."""
    return cached(repo, filename) or _download(repo, filename)


def fetch_optional(repo: str, filename: str) -> Path | None:
    """Remembers that the model has no such file, so that asking again needs no network."""
    absent = _record_of(f"{repo}/{filename}".encode()).with_suffix(".absent")
    if absent.exists():
        return None
    try:
        return fetch(repo, filename)
    except NotOnHubError as error:
        if error.status != 404:  # a model that is gated, or misspelt
            raise
    _note(absent, "")
    return None


def is_whole(path: Path) -> bool:
    """Whether the file exists, and has the size that was noted for it."""
    record = _size_record(path)
    return path.is_file() and (not record.exists() or record.read_text() in ("", str(path.stat().st_size)))


def note_size(path: Path) -> Path:
    _note(_size_record(path), str(path.stat().st_size))
    return path


def _note(record: Path, text: str) -> None:
    with suppress(OSError):  # the model works without these records
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(text)


def _size_record(path: Path) -> Path:
    return _record_of(bytes(path.resolve()))


def _record_of(name: bytes) -> Path:
    return weights_folder() / "sizes" / hashlib.sha256(name).hexdigest()


def _download(repo: str, filename: str) -> Path:
    from filelock import FileLock
    from huggingface_hub.errors import HfHubHTTPError

    name = f"{repo}/{filename}"
    try:
        # The hub client's own lock has no time limit, and its next holder would download the file again.
        with FileLock(_record_of(name.encode()).with_suffix(".lock"), timeout=LOCK_SECONDS):
            return cached(repo, filename) or note_size(_transfer(repo, filename))
    except Exception as error:  # the hub client lets its HTTP library's own errors through
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise NotOnHubError(name, error.response.status_code) from error
        raise UnusableModelError(
            f"Could not download {name} ({brief(str(error))}). "
            "Check the network and the free disk space, then run the command again."
        ) from error


def _transfer(repo: str, filename: str) -> Path:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    revision = REVISIONS.get(repo)
    offered = get_hf_file_metadata(hf_hub_url(repo, filename, revision=revision), timeout=_LOOKUP_SECONDS)
    if offered.size and offered.size >= 1e6:
        print(f"Downloading {repo}/{filename} ({offered.size / 1e6:,.0f} MB), once.", file=sys.stderr)
    path = Path(hf_hub_download(repo, filename, revision=revision, force_download=True))
    # The hub client never resumes or removes what a killed download left, which can be gigabytes.
    for part in Path(constants.HF_HUB_CACHE).glob(f"*/blobs/{offered.etag}.*.incomplete"):
        part.unlink(missing_ok=True)
    return path
