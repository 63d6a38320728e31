"""Requests that a team keeps an eye on. Each is worked out afresh, with no model, whenever it is shown."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from data.errors import ShopError
from data.shop import Shop, one_version
from data.storage import disk_errors, make_private_folder, write_atomically
from models.embeddings import Embedder
from tools.analysis.figures import answer_query
from tools.evidence import Evidence, is_number
from workers.link.link import QUERIES, link
from workers.link.references import refers_back
from workers.requests.names import ANALYSES
from workers.requests.request import Filter, Request
from workers.titles import title_of

MAX_PINS, LOCK_SECONDS = 30, 10
_TESTS = {
    "<": ("below", operator.lt),
    "<=": ("at most", operator.le),
    ">": ("above", operator.gt),
    ">=": ("at least", operator.ge),
    "=": ("exactly", operator.eq),
}


class Pin(BaseModel):
    id: str
    request: Request
    alerts: bool = False  # its tests are a threshold, which is crossed while anything passes them


class Pinned(BaseModel):
    """A pin as it stands now."""

    id: str
    title: str
    request: Request  # what was worked out
    alerts: bool
    crossed: bool = False
    evidence: list[Evidence] = []
    problem: str = ""


class _Stored(BaseModel):
    format: Literal[1] = 1
    pins: list[Pin] = []


def watched(request: Request) -> Request:
    """The request without its thresholds on a lone total, which would otherwise filter its rows."""
    limits = _limits(request)
    return request.but(
        where=tuple(test for test in request.where if test not in limits),
        having=tuple(test for test in request.having if test not in limits),
    )


def _limits(request: Request) -> list[Filter]:
    is_total = request.verb in ("show", "share") and not request.by
    tests = (*request.where, *request.having) if is_total else ()
    return [test for test in tests if test.op in _TESTS and test.number and test.term in request.terms]


def watch(shop: Shop, step: Request) -> str:
    """Pins a `watch` step, and says so."""
    alerts = any(test.number or step.verb == "list" for test in (*step.where, *step.having))
    try:
        pin = add_pin(shop, step, alerts)
    except ShopError as error:
        return f"I have not pinned that. {error}"
    flagged = " It is flagged there and in the daily brief while it holds; I send no messages." * alerts
    return f"Pinned to the start screen: {_title(pin, shop)}.{flagged}"


def add_pin(shop: Shop, request: Request, alerts: bool = False) -> Pin:
    if request.verb not in (*QUERIES, *ANALYSES) or refers_back(request):
        raise ShopError("Only a figure, a list or an analysis that names its own subject can be pinned.")
    request = request.but(format="")
    link(watched(request) if alerts else request, shop)  # refuses what the shop cannot answer
    pin = Pin(id=sha256(f"{request} {alerts}".encode()).hexdigest()[:12], request=request, alerts=alerts)
    with _editing(shop) as pins:
        if all(other.id != pin.id for other in pins):
            if len(pins) >= MAX_PINS:
                raise ShopError(f"The start screen holds {MAX_PINS} pins. Remove one first.")
            pins.append(pin)
    return pin


def remove_pin(shop: Shop, pin_id: str) -> None:
    with _editing(shop) as pins:
        pins[:] = [pin for pin in pins if pin.id != pin_id]


@one_version()
def pinned(shop: Shop, embedder: Embedder) -> list[Pinned]:
    """Every pin as it stands now, with those whose threshold is crossed first."""
    return sorted((_now(pin, shop, embedder) for pin in _pins(shop)), key=lambda pin: not pin.crossed)


def _now(pin: Pin, shop: Shop, embedder: Embedder) -> Pinned:
    request = watched(pin.request) if pin.alerts else pin.request
    now = Pinned(id=pin.id, title=_title(pin, shop), request=request, alerts=pin.alerts)
    try:
        if request.verb in QUERIES:
            now.evidence = answer_query(shop, link(request, shop))[:1]
            now.crossed = pin.alerts and _is_crossed(pin.request, now.evidence[0])
        else:
            from workers.analyses import analyse

            now.evidence = analyse(shop, embedder, request)
    except ShopError as error:
        now.problem = str(error)
    return now


def _is_crossed(request: Request, found: Evidence) -> bool:
    if request.verb == "list" or request.by:
        return bool(found.rows)
    if not (limits := _limits(request)):  # a count of the things that pass a test
        return any(row[-1] for row in found.rows)
    first = 1 * (found.columns[0] == "Currency")
    width = (len(found.columns) - first) // len(request.terms)  # a comparison or a share has three columns
    offset = first + (width - 1) * (request.verb == "share")

    def passes(test: Filter) -> bool:
        at = offset + request.terms.index(test.term) * width
        limit = float(test.number.removesuffix("%")) / (100 if found.units[at] == "%" else 1)
        return any(is_number(value := row[at]) and _TESTS[test.op][1](value, limit) for row in found.rows)

    return all(map(passes, limits))


def _title(pin: Pin, shop: Shop) -> str:
    if not pin.alerts:
        return title_of(pin.request, shop)
    limits = "".join(f", {_TESTS[test.op][0]} {test.number}" for test in _limits(pin.request))
    return title_of(watched(pin.request), shop) + limits


def _path(shop: Shop) -> Path:
    return shop.state / "pins.json"


def _pins(shop: Shop) -> list[Pin]:
    with disk_errors(_path(shop)):
        try:
            return _Stored.model_validate_json(_path(shop).read_bytes()).pins
        except FileNotFoundError:
            return []
        except ValidationError:
            raise ShopError(f"{_path(shop)} is damaged. Mend it, or delete it to start anew.") from None


@contextmanager
def _editing(shop: Shop) -> Iterator[list[Pin]]:
    path = _path(shop)
    with disk_errors(path):
        make_private_folder(path.parent)
        with FileLock(path.with_suffix(".lock"), LOCK_SECONDS, mode=0o600):
            pins = _pins(shop)
            yield pins
            write_atomically(path, _Stored(pins=pins).model_dump_json(exclude_defaults=True).encode())
