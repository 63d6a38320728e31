"""Whether the fault in a message is one that the warranty names."""

import re

from data.names import stem, words
from tools.formats import listed
from tools.rules.case import Case, Verdict
from tools.rules.quantities import masked
from tools.rules.scopes import key_words, subject_of
from tools.rules.wording import pattern, says


def for_the_fault(verdict: Verdict, case: Case) -> Verdict:
    """Adds whether the warranty names the fault, and drops the terms that are about other faults."""
    windows = [rule for rule in verdict.rules if rule.kind == "window"]
    if verdict.answer not in ("Yes", "Probably") or len(windows) != 1:
        return verdict
    said = re.sub(rf"(?i){pattern('not').pattern} \w+", "", pattern("a what if").sub("", case.said))
    reported = _stems(said) - _stems(" ".join(item.name for item in case.items))
    covered = says("faults covered", masked(windows[0].clause))
    faults = re.split(r",? (?:and|or) |, ", covered[1]) if covered else []
    named = [fault for fault in faults if _stems(fault) and _stems(fault) <= reported]
    if not (named or "fault" in case.concerns):
        return verdict
    limits = [rule for rule in verdict.terms if rule.says("not covered") and rule not in windows]
    against = [rule for rule in limits if reported & _stems(subject_of(rule.clause) or rule.clause)]
    others = [rule for rule in limits if rule not in against and not rule.says("general cause of damage")]
    verdict.terms = [rule for rule in verdict.terms if rule not in others]
    verdict.rules += [] if named else others
    if against:
        verdict.hedge().note("a clause quoted below may leave this fault out.")
    elif named:
        told = f"the fault reported is one that it names: {listed(named)}."
        return verdict.add(told, customer=f"it covers {listed(named)}, which is what you describe.")
    elif covered and says("against faults", covered[0]):
        verdict = verdict.hedge() if all(map(_stems, faults)) else verdict
        letter = f"it covers {covered[1]}, so I will need to check whether that is what has happened."
        verdict.add(f"it covers {covered[1]}: check that this fault counts.", customer=letter)
    if verdict.answer == "Probably" and verdict.for_customer:
        verdict.for_customer[0] = verdict.for_customer[0].removeprefix("good news: ")
    return verdict


def _stems(text: str) -> set[str]:
    """The stems of the words that tell one fault from another."""
    return {
        stem(word) for word in key_words(" ".join(words(text))) if not says("general word for a fault", word)
    }
