"""What a customer writes about, what the documents say on it, and how that is put to them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from index.library import Library
from index.passages import SENTENCE_END
from index.quoting import opening_of
from models.errors import ModelError
from models.matcher import Matcher, shared_matcher
from tools.formats import capitalised, spaced, with_full_stop
from tools.rules.extract import sentences_in
from tools.rules.quantities import masked
from tools.rules.rule import Rule
from tools.rules.wording import entries, pattern, says

# In the order in which they are answered.
CONCERNS = ("wrong item", "fault", "refund chase", "new address", "cancelling", "late parcel", "sending back")
MOST_PARTS, LONGEST_PART = 24, 300
NEAR, AHEAD = 0.3, 0.1  # least cosine to an example of a fault, and least lead over any other example


def concerns_in(message: str, is_a_claim: bool = False) -> list[str]:
    """Only a letter or a request for a verdict (`is_a_claim`) loads the model that recognises faults."""
    text = pattern("a what if").sub("", message.replace("’", "'"))
    found = [concern for concern in CONCERNS if says(f"message on {concern}", text)]
    may_be_a_fault = {*found} <= {"sending back"} and not says("change of mind", text)
    if may_be_a_fault and (is_a_claim or says("a customer speaks", text)) and _describes_a_fault(text):
        found.insert(0, "fault")
    return [concern for concern in found if concern != "late parcel" or concern == found[0]]


@cache
def _examples(of: str) -> Any:
    return shared_matcher().vectors(entries(f"examples of {of}"))


@lru_cache(maxsize=256)
def _describes_a_fault(message: str) -> bool:
    """Compares each clause with examples by meaning, since no list of words for faults is complete."""
    clauses = re.split(r"[.!?;:,()\n]| (?:and|but|so|because) ", message)
    parts = [part.strip()[:LONGEST_PART] for part in clauses if len(re.findall(r"[a-zA-Z']{2,}", part)) > 1]
    if not (parts and Matcher.reads(message)):
        return False
    try:
        vectors = shared_matcher().vectors(parts[:MOST_PARTS])
        fault, other = ((vectors @ _examples(of).T).max(axis=1) for of in ("faults", "other news"))
    except ModelError:  # the rules work without a model
        return False
    return bool(((fault > NEAR) & (fault > other + AHEAD)).any())


def clauses_on(subject: str, library: Library) -> Iterator[Rule]:
    for passage in library.passages():
        for rule in sentences_in(passage):
            above = " ".join(rule.headings[-1:])
            if says(f"clause on {subject}", f"{above}: {rule.clause}") and not rule.clause.endswith("?"):
                yield rule


def for_customer(source: str, text: str) -> str:
    """A quotation as it can stand in a letter, or nothing if it is written for staff."""
    text = " ".join(text.replace("*", "").split())
    text = text.removeprefix(opening_of(source.rpartition(" > ")[2])).lstrip()
    if says("staff document", source) or says("staff wording", text):
        return spaced(*map(_from_staff_wording, SENTENCE_END.split(text)))
    # A yes or no belongs to the document's own question, which may not be the customer's.
    text = pattern("question and yes").sub("", pattern("markup").sub("", text.removeprefix("- ")))
    return with_full_stop(capitalised(text)) if len(text.split()) > 2 else ""


def _from_staff_wording(sentence: str) -> str:
    """Only an unconditional time limit or replacement is passed on."""
    if says("has conditions", sentence):
        return ""
    if found := says("photo then replacement", sentence):
        return f"If you send me a photo, I will arrange {found[1]}."
    is_plain = says("plain limit", masked(sentence), sentence) and not says("staff wording", sentence)
    return re.sub(r"^(?:Buyers|Customers) ", "You ", sentence) if is_plain else ""
