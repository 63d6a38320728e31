"""The policy worker: it quotes the shop's documents, and needs no chat model to do so."""

import asyncio
import re
from collections.abc import Sequence

from data.shop import Shop
from index.library import Library
from models.chat import Chat
from tools.evidence import Evidence
from tools.policy import Allowance, policy_tool, relevant_hits
from tools.rules.ages import by_its_age
from workers.worker import Brief, Claim, Report, Worker

DESCRIPTION = (
    "Searches the shop's own documents (policies, procedures, manuals, guides) and quotes what they say: "
    "rules, time limits, fees, how to do something, how a product works. Cannot see orders or tables."
)
BACKGROUND = "What explains these problems with"
SUBJECTS_USED = 3
INPUT_WORDS = 40
PROBLEMS_SHOWN = 3
WORTH_NAMING = -3  # an answer in other words than the question's can score this low


def policy_worker(library: Library, chat: Chat, shop: Shop | None, allowance: Allowance) -> Worker:
    """Given the shop, it knows the products' names, and does not quote one's manual about another."""

    async def work(worker: Worker, brief: Brief) -> Report:
        question, about = brief.task, _about(brief.inputs)
        if question.startswith(BACKGROUND):  # a product's name alone matches all that is said of it
            complaint = re.search("“([^”]+)”", " ".join(found.text for found in brief.inputs))
            if not complaint:
                return Report(status="empty", note="No customer's words name a problem.")
            question, about = complaint[1], question.removeprefix(BACKGROUND)
        if shop and (ruled := await asyncio.to_thread(by_its_age, shop, library, brief.task)):
            return Report(status="done", evidence=ruled)
        evidence = await worker.tool.ainvoke({"question": question, "about": about})
        if brief.inputs and not brief.request:  # as background to other results, a guess is only noise
            evidence = [item for item in evidence if not item.unsure]
        if evidence:
            return Report(status="done", evidence=evidence)
        hits = await asyncio.to_thread(relevant_hits, library, shop, brief.task)
        nearest = hits[0].passage.source if hits and hits[0].score >= WORTH_NAMING else ""
        return Report(status="empty", note=await asyncio.to_thread(_nothing_found, library, nearest))

    def claim(text: str) -> Claim:
        hits = relevant_hits(library, shop, text)
        return Claim(hits[0].strength) if hits else Claim(0)

    tool = policy_tool(library, shop, allowance)
    return Worker("policy", DESCRIPTION, tool, chat, work, claim=claim)


def _about(inputs: Sequence[Evidence]) -> str:
    """What earlier tasks found: the names first, then the start of each fact."""
    names = list(
        dict.fromkeys(subject.label for found in inputs for subject in found.subjects if subject.label)
    )
    facts = [found.text.partition(":\n- ")[2] or found.text for found in inputs]  # a list, without its title
    # A customer's own words say what the trouble is, and the figures around them only blur it.
    facts = re.findall(r"“((?:[^”\s]+ ){3,}[^”]*)”", " ".join(facts)) or facts
    facts.sort(key=len, reverse=True)
    words = [word for fact in facts for word in fact.split()[:INPUT_WORDS]]
    return " ".join(names[:SUBJECTS_USED] + words[:INPUT_WORDS])


def _nothing_found(library: Library, nearest: str) -> str:
    problems = library.problems
    if library.passages():
        doubt = f", as far as I can tell. The nearest place is {nearest}" if nearest else ""
        opening = f"That is not in the documents{doubt}."
    elif problems:
        opening = "None of the shop's documents could be searched."
    else:
        opening = "The shop has no documents. Add Markdown, text, PDF, DOCX or HTML files to its folder."
    unshown = len(problems) - PROBLEMS_SHOWN
    more = [f"`storedesk check` lists {unshown} more."] if unshown > 0 else []
    return " ".join([opening, *problems[:PROBLEMS_SHOWN], *more])
