"""Gives each request to a worker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from data.errors import ShopError
from graph.plan import Task
from graph.state import Crew
from workers.custom import GENERAL
from workers.link.link import QUERIES, link
from workers.link.references import refers_back
from workers.pins import watched
from workers.policy import BACKGROUND
from workers.requests.names import ANALYSES
from workers.requests.request import Request
from workers.titles import title_of

_WORKERS = dict.fromkeys((*QUERIES, *ANALYSES, "describe"), "analyst")
_WORKERS |= {"order": "orders", "docs": "policy", "web": "web"}


def tasks_for(requests: Sequence[Request], crew: Crew, earlier: str = "") -> list[Task]:
    """A task for each request that needs one. `docs more` follows up the `earlier` question. Blocking."""
    tasks: list[Task] = []
    for request in (watched(r.step) if r.verb == "watch" and r.step else r for r in requests):
        name = _WORKERS.get(request.verb, "")
        if name and name not in crew.workers:
            name = GENERAL if GENERAL in crew.workers else ""
        if name:
            needs = (
                [tasks[-1].id]
                if tasks and (refers_back(request) or _follows_an_order(request, tasks[-1]))
                else []
            )
            text = (
                request.said
                if crew.workers[name].choose and len(requests) == 1
                else _text(request, crew, earlier)
            )
            tasks.append(Task(id=f"t{len(tasks) + 1}", worker=name, task=text, needs=needs, request=request))
            tasks += _background(request, tasks, crew) if name == "analyst" else ()
    return tasks


def _follows_an_order(request: Request, before: Task) -> bool:
    """Documents are searched better once the order's products are known."""
    return request.verb == "docs" and not request.terms and before.worker == "orders"


def _text(request: Request, crew: Crew, earlier: str) -> str:
    if request.verb not in ("docs", "web"):
        return title_of(request, crew.shop)
    if request.terms:
        return request.terms[0].words
    return f"{earlier} {request.said}".strip() if request.kind == "more" else request.said


def _background(request: Request, tasks: Sequence[Task], crew: Crew) -> Iterator[Task]:
    """Advice on a product also draws on its documents and on the web, where they have something."""
    if request.verb != "advise" or refers_back(request):
        return
    with suppress(ShopError):
        conditions = link(request, crew.shop).conditions
        name = next((c.name for c in conditions if c.subjects and c.subjects[0].field == "product"), None)
        extras = [
            ("policy", f"{BACKGROUND} {name}?", [tasks[-1].id]),
            ("web", f"{name} reviews", []),
        ]
        hired = [
            extra
            for extra in extras
            if name and extra[0] in crew.workers and not crew.workers[extra[0]].choose
        ]
        for number, (worker, text, needs) in enumerate(hired, len(tasks) + 1):
            yield Task(id=f"t{number}", worker=worker, task=text, needs=needs, optional=True)
