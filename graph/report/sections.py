"""From requests to a report's sections, and from a section to its todos."""

from collections.abc import Iterator, Sequence

from data.shop import Shop
from graph.report.markdown import ADVICE
from graph.report.scope import is_dated, linked, spelled, within
from graph.report.stored import Part
from graph.report.todos import Todo
from graph.state import Crew
from graph.tasks import tasks_for
from tools.analysis.period import Period
from tools.analysis.query import Query
from tools.formats import capitalised, listed
from workers.link.references import refers_back
from workers.requests.request import Request, Term
from workers.requests.syntax import parse
from workers.titles import title_of

TITLE_WORDS = 8
WEEKS_SHOWN, DAYS_SHOWN, MOST_DAYS = 12, 14, 92
REVIEW = {
    "Summary": "overview",
    "Sales": "show sales, orders, average_order_value",
    "Top products": "show sales, units by product top 10",
    "Stock": "restock",
    "Returns": "themes returns",
    "Complaints": "themes bad",
}
HEADINGS = {step: title for title, step in REVIEW.items()} | {"advise": ADVICE}


def parts_for(steps: Sequence[Request], shop: Shop, whole: bool) -> list[Part]:
    """In a `whole` new report, an overview stands for the usual review, and findings get their advice."""
    parts: list[Part] = []
    for step in steps:
        if parts and refers_back(step):
            parts[-1].steps.append(step)
        elif all(part.steps != [step] for part in parts):
            parts.append(Part(title=_heading(step, shop), steps=[step]))
    asked = {str(step) for step in steps}
    usual = REVIEW if whole and "overview" in asked else {}
    roles = shop.schema.catalogue.roles
    # Without both return reasons and reviews, Returns and Complaints would say the same.
    same = "themes returns" if "return_reason" not in roles else "themes bad" * ("review_text" not in roles)
    usual = {title: step for title, step in usual.items() if step != same}
    advice = {ADVICE: "advise"} if usual or (whole and len(parts) > 1 and "restock" in asked) else {}
    titles = [part.title for part in parts]
    extra = [
        Part(title=title, steps=parse(step), optional=True)
        for title, step in (usual | advice).items()
        if step not in asked and title not in titles
    ]
    order = [*usual, "", ADVICE]
    return sorted(parts + extra, key=lambda part: order.index(part.title if part.title in order else ""))


def title_for(message: str, parts: Sequence[Part], scope: Request, shop: Shop) -> str:
    """The user's own words, where they make a title."""
    head = message.partition(": ")[0].strip(" .")
    if head and len(head.split()) <= TITLE_WORDS and "?" not in head and not head.startswith("/"):
        return capitalised(" ".join(head.split()))
    titles = [part.title for part in parts if not part.optional and part.title != ADVICE]
    topics = listed(titles[:1] + [title[:1].lower() + title[1:] for title in titles[1:]])
    topics = topics if 0 < len(topics.split()) <= TITLE_WORDS and "Summary" not in titles else "Review"
    return f"{topics} {(linked(scope, shop) or Query()).scope}".strip()


def todos_for(part: Part, scope: Request, crew: Crew, first: int) -> list[Todo]:
    asked = [within(step, scope, crew.shop) for step in part.steps]
    if part.title != "Summary":  # every finding, where a chat has room for a few
        asked = [step.but(format="report") if step.verb in ("overview", "advise") else step for step in asked]
    steps = list(_in_detail(asked[0], crew.shop)) if len(asked) == 1 else asked
    todos: list[Todo] = []
    for task in (task for task in tasks_for(steps, crew) if not task.optional):
        needs = [todos[-1].id] if todos and task.needs else []
        is_for_each = (
            needs and task.request and task.request.verb in ("themes", "overview", "why", "together")
        )
        task.id, task.needs = f"t{first + len(todos)}", needs
        task.optional = part.optional or (len(asked) == 1 and bool(todos))
        each = needs[0] if is_for_each else ""
        todos.append(Todo(**task.model_dump(), section=part.title, title=task.task, for_each=each))
    return todos


def _heading(step: Request, shop: Shop) -> str:
    if step.verb == "docs" and step.terms:
        return capitalised(step.terms[0].words)
    return HEADINGS.get(str(step)) or title_of(step if step.period else step.but(versus=""), shop)


def _in_detail(step: Request, shop: Shop) -> Iterator[Request]:
    """A total alone makes a thin section. It gets the period before, its trend, and what moved it."""
    is_total = step.verb == "show" and not (step.by or step.having or step.rank)
    query = linked(step, shop) if is_total and is_dated(step, shop) else None
    period = query and query.span and (query.period or query.span).within(query.span)
    if not (query and query.span and period) or query.sides:
        yield step
        return
    before = query.period and not query.period.is_open and query.period.previous()
    if before and before.start >= query.span.start:
        step = step.but(versus=step.versus or "previous")
    yield step
    grain = "day" if period.days <= MOST_DAYS else "month"
    if period == Period.around(period.start, "week"):
        grain, period = "week", Period(period.shifted("week", 1 - WEEKS_SHOWN).start, period.end)
    elif period.days < DAYS_SHOWN:
        period = Period(Period.around(period.end, "day").shifted("day", 1 - DAYS_SHOWN).start, period.end)
    first = step.but(terms=step.terms[:1], format="")
    yield first.but(by=(Term(name=grain),), period=spelled(period.within(query.span) or period), versus="")
    if step.versus and step.terms[0].name in ("sales", "net_sales", "units", "profit"):
        yield first.but(verb="why")
