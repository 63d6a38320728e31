"""Puts the routes, the page and the guard together."""

import mimetypes
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from app.server import (
    answer_routes,
    openai_routes,
    problems,
    report_routes,
    shop_routes,
    thread_routes,
    tool_routes,
    upload_routes,
)
from app.server.guards import PUBLIC_FOLDER, Guard
from app.server.limits import Limits
from app.server.services import Services
from app.team import Team

PAGE = Path(__file__).parent / "page"

public = APIRouter()


@public.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(PAGE / "index.html")


@public.get("/health", tags=["server"])
async def health() -> dict[str, str]:
    return {"status": "ok"}


def create_app(team: Team, *, hosts: Collection[str] = (), limits: Limits | None = None) -> FastAPI:
    """The caller opens and closes `team`."""
    limits = limits or Limits()
    token = team.settings.token.get_secret_value() if team.settings.token else None
    app = FastAPI(
        title="Storedesk",
        version=version("storedesk"),
        docs_url=None,  # both viewers load scripts from outside
        redoc_url=None,
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.handle),
    )
    app.state.services = Services(team, limits)
    app.include_router(public)
    for module in (
        thread_routes,
        answer_routes,
        tool_routes,
        shop_routes,
        upload_routes,
        report_routes,
        openai_routes,
    ):
        app.include_router(
            module.routes,
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the schema: the guard checks it
            responses={"4XX": {"model": problems.Failed}, "5XX": {"model": problems.Failed}},
        )
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain
    app.mount(PUBLIC_FOLDER.rstrip("/"), StaticFiles(directory=PAGE))
    app.add_middleware(Guard, token=token, hosts=hosts, limits=limits)
    return app
