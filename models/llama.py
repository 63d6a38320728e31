"""Starts llama.cpp's server inside this process, on loopback."""

import os
import secrets
from pathlib import Path
from typing import Any

from models.errors import UnusableModelError


def start_server(
    gguf: Path, context_tokens: int, key: str = "", prefixes: Path | None = None, adapter: Path | None = None
) -> Any:
    """Without a `key`, a random one shuts out HTTP clients, and only direct calls reach the server."""
    # Threads that spin while they wait slow to a crawl when another program wants a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(gguf)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key or secrets.token_urlsafe()]
    params.ui = False
    params.verbosity = -1
    params.warmup = False
    params.fit_params = False
    params.n_ctx = context_tokens
    params.n_parallel = 1
    params.n_batch = params.n_ubatch = 256  # a cancelled call stops between batches
    params.cache_ram_mib = 0  # saved prefixes do this job, in memory that the system can take back
    params.cache_idle_slots = False
    if prefixes:
        params.slot_save_path = f"{prefixes}{os.sep}"
    if adapter:
        if not adapter.is_file():
            raise UnusableModelError(f"There is no adapter {adapter}. Unset STOREDESK_ADAPTER, or reinstall.")
        params.lora_adapters = [xllamacpp.CommonAdapterLoraInfo(str(adapter))]
    try:
        server = xllamacpp.Server(params)
    except RuntimeError as error:
        raise UnusableModelError(
            f"llama.cpp could not load {gguf}{f' with {adapter}' * bool(adapter)}: it is damaged, not a GGUF "
            "chat model, or too large for this machine's memory. Fetch it again, or set STOREDESK_MODEL to "
            "another model."
        ) from error
    # A server that is dropped before its loop has begun never hears that it should stop, and the process
    # hangs. A reply shows that the loop has begun.
    server.handle_completions({"prompt": "a", "max_tokens": 1})
    return server
