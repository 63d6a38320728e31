"""What a large model is given beyond what its tasks found, such as short documents, whole."""

from collections.abc import Sequence

from graph.account import lines_about
from graph.state import Crew, Outcome
from tools.evidence import Evidence

SHORT_DOCUMENTS = 8000  # characters, all together


def beside(outcomes: Sequence[Outcome], crew: Crew) -> list[Evidence]:
    """Blocking. A search can miss a rule in other words, and a description leaves out the columns."""
    found = [item for outcome in outcomes for item in outcome.evidence]
    searches = [outcome.task.id for outcome in outcomes if outcome.task.worker == "policy"]
    searches += [item.task for item in found if item.kind == "passage"]
    passages = crew.passages() if searches and "policy" in crew.workers else []
    more = []
    if sum(len(passage.text) for passage in passages) <= SHORT_DOCUMENTS:
        shown = " ".join(" ".join(f"{item.text} {item.context}" for item in found).split())
        unseen = (passage for passage in passages if " ".join(passage.text.split()) not in shown)
        for passage in unseen:
            text = ": ".join([*passage.headings[-1:], passage.text])
            more.append(Evidence(kind="passage", task=searches[0], source=passage.source, text=text))
    for task in (outcome.task for outcome in outcomes):
        if task.request and task.request.verb == "describe":
            lines = lines_about(crew.shop)
            more += [Evidence(kind="passage", task=task.id, source="the shop's files", text=x) for x in lines]
    return more
