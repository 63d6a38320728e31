"""Saves the embedded model's state after each prompt's stable prefix, so that it is evaluated only once."""

import hashlib
import os
import sys
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from models.client import Client
from models.errors import ModelError
from models.messages import stable_messages
from models.prompt import Prompt
from models.pruning import UNFINISHED, prune
from models.weights import publish

MAX_BYTES = 4_000_000_000
_HEADER_BYTES = 1 << 18
_USER_TEXT = "\ue000"  # marks where the chat template puts the first text that varies


class Prefixes:
    """The caller holds the server's one slot while it calls `load`."""

    def __init__(self, client: Client, folder: Path, model: str) -> None:
        self._client = client
        self._folder = folder
        self._made_by = f"{model} {version('xllamacpp')}"
        self._loaded: str | None = None

    async def load(self, prompt: Prompt) -> None:
        messages = [*stable_messages(prompt), {"role": "user", "content": _USER_TEXT}]
        name = hashlib.sha256(ascii((self._made_by, messages)).encode()).hexdigest()[:32]
        if name == self._loaded:
            return
        self._loaded = None
        if not await self._restore(name):
            print(f"The model is reading its {prompt.purpose} instructions, once.", file=sys.stderr)
            await self._save(name, await self._evaluate(messages))
        self._loaded = name

    async def _restore(self, name: str) -> bool:
        for path in self._folder.glob(f"{name}.*.prefix"):
            with suppress(ModelError, OSError):
                if path.name != _checked_name(name, path):  # llama.cpp would abort the process on reading it
                    path.unlink()
                    continue
                await self._client.post("/slots/0?action=restore", filename=path.name)
                with suppress(OSError):
                    os.utime(path)
                return True
        return False

    async def _evaluate(self, messages: list[dict[str, str]]) -> int:
        rendered = await self._client.post("/apply-template", messages=messages)
        prefix = rendered["prompt"].rpartition(_USER_TEXT)[0]
        evaluated = await self._client.post("/completion", prompt=prefix, n_predict=0)
        return evaluated["tokens_evaluated"]

    async def _save(self, name: str, tokens: int) -> None:
        unfinished = self._folder / f"{name}.{os.getpid()}{UNFINISHED}"
        try:
            unfinished.touch(mode=0o600)
            saved = await self._client.post("/slots/0?action=save", filename=unfinished.name)
            if saved["n_saved"] == tokens:  # more tokens would include a user's question
                publish(unfinished, self._folder / _checked_name(name, unfinished))
            prune(self._folder, "*.prefix", MAX_BYTES)
        except (ModelError, OSError):
            print(
                f"Could not save to {self._folder}, so answers will be slower. "
                "Free some space, or set STOREDESK_HOME to a writable folder.",
                file=sys.stderr,
            )
        finally:
            with suppress(OSError):
                unfinished.unlink()


def _checked_name(name: str, path: Path) -> str:
    """A file name that gives the size and the header's checksum, so that damage shows."""
    with path.open("rb") as file:
        return f"{name}.{path.stat().st_size}-{zlib.crc32(file.read(_HEADER_BYTES)):08x}.prefix"
