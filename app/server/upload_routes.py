"""Files that are dropped on the page."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, Request

from app.server.limits import Limits
from app.server.problems import RefusedError
from app.server.services import Served
from app.server.uploads import OWN_SHOP, Existing, Upload, add, checked_name, staging
from app.settings import SAMPLE_SHOP

routes = APIRouter(prefix="/api", tags=["shop"])


@routes.put("/files/{name:path}")
async def upload(name: str, request: Request, services: Served, existing: Existing = "ask") -> Upload:
    """The body is the file. On the sample shop, it starts a shop of the user's own, which is then served."""
    name, settings, limits = checked_name(name), services.team.settings, services.limits
    is_sample = settings.shop == SAMPLE_SHOP.resolve()
    if is_sample and settings.database:
        raise RefusedError(409, "This server shares the sample shop with others, so it takes no files.")
    folder = settings.home / OWN_SHOP if is_sample else settings.shop
    with staging(folder) as scratch:
        await _receive(request, scratch / name, limits)
        async with services.adding:
            added = await services.compute(add, scratch / name, folder, existing, limits.upload_bytes)
            if added.added:
                await services.serve(folder)
    return added


async def _receive(request: Request, path: Path, limits: Limits) -> None:
    too_large = RefusedError(
        413, f"A file may be {limits.upload_bytes // 10**6:,} MB. Copy a larger one into the shop's folder."
    )
    if int(request.headers.get("content-length", 0)) > limits.upload_bytes:
        raise too_large
    chunks = request.stream()
    with path.open("wb") as file:
        try:
            while chunk := await asyncio.wait_for(anext(chunks, b""), limits.body_seconds):
                if file.tell() + len(chunk) > limits.upload_bytes:
                    raise too_large
                await asyncio.to_thread(file.write, chunk)
        except TimeoutError:
            raise RefusedError(408, "The file stopped arriving. Add it again.") from None
