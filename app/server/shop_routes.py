"""What the page shows of the shop and the team: suggestions, the check, and the graphs."""

from fastapi import APIRouter
from pydantic import BaseModel

from app.limits import MAX_QUESTION
from app.server.controls import Control, choose, controls
from app.server.services import Computing, Served
from app.server.suggestions import suggestions
from app.settings import SAMPLE_SHOP
from app.team import Team
from app.views.checkup import check_up
from app.views.lookups import Json
from data.catalogue.layouts import platforms
from graph.events import Mode
from tools.rules.book import correct, listing

routes = APIRouter(prefix="/api", tags=["shop"])


class Chosen(BaseModel, extra="forbid"):
    option: str | None


class Correction(BaseModel, extra="forbid"):
    reset: bool = False
    off: bool | None = None
    length: str | None = None
    start: str | None = None
    scope: str | None = None
    fee: str | None = None


@routes.get("/shop")
def read_shop(services: Computing) -> Json:
    """The shop's name, the workers, and questions that this shop can answer."""
    team, schema = services.team, services.team.shop.schema
    return {
        "name": schema.name,
        "today": schema.today,
        "workers": {name: worker.description for name, worker in team.workers.items()},
        "suggestions": [
            asked for asked in suggestions(team.shop, team.library) if asked.worker in team.workers
        ],
        "max_question": MAX_QUESTION,
        "max_upload": services.limits.upload_bytes,
        "folder": str(team.shop.folder),
        "sample": team.shop.folder == SAMPLE_SHOP.resolve(),
        "empty": not schema.tables,
        "downloads": {platform["name"]: list(platform["supplies"]) for platform in platforms()},
    }


@routes.get("/check")
def check(services: Computing, probe: bool = True) -> Json:
    """What `storedesk check` finds. Without `probe`, no model or search service is tested."""
    # Probing closes the models, so it gets a team of its own.
    return check_up(Team(services.team.settings) if probe else services.team, probe)


@routes.get("/choices")
def read_choices(services: Computing) -> list[Control]:
    """What was recognised or is in doubt, each with the options that correct it."""
    return controls(services.team.shop)


@routes.put("/choices/{key:path}", status_code=204)
async def settle(key: str, chosen: Chosen, services: Served) -> None:
    """Takes one of the options, or with null goes back to what was recognised."""
    async with services.adding:
        await services.compute(choose, services.team.shop, key, chosen.option)


@routes.patch("/rules/{rule}")
def correct_rule(rule: str, asked: Correction, services: Computing) -> Json:
    """Corrects one of the check's `rules`, as `storedesk rules ID` does."""
    shop, library = services.team.shop, services.team.library
    correct(shop, library, rule, **asked.model_dump())
    return next(each for each in listing(shop, library) if each["id"] == rule)


@routes.get("/graph")
def read_graph(services: Computing, mode: Mode = "planner") -> Json:
    """The compiled graph's nodes and edges."""
    graph = services.team.graphs[mode].get_graph()
    edges = [{"source": e.source, "target": e.target, "conditional": e.conditional} for e in graph.edges]
    return {"nodes": list(graph.nodes), "edges": edges, "mermaid": graph.draw_mermaid()}
