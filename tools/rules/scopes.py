"""Reads a clause's scopes: whom or what it is limited to, such as "Gold members" or "sale items"."""

import re
from collections.abc import Iterator

from data.names import words
from tools.rules.quantities import masked
from tools.rules.rule import FAULTY
from tools.rules.wording import captured, entries, pattern, says

LONGEST_SUBJECT = 18  # words
_GENERAL = frozenset(words(*entries("general words")))


def key_words(phrase: str) -> tuple[str, ...]:
    """The words of a phrase that narrow down whom or what it is about."""
    plain = re.sub(r"['’]s\b", "", pattern("still packed").sub("", phrase))
    found = [word for word in words(plain) if word not in _GENERAL]
    return tuple([word for word in found if word != "member"] or found)


def tidy(phrase: str) -> str:
    phrase = pattern("filler").sub("", phrase.strip(" ,.;:-–—"))
    is_name = says("people", phrase) or re.match(r"\w+[ /][A-Z]|[A-Z]{2}", phrase)
    return phrase if is_name and not re.match("An? ", phrase) else phrase[:1].lower() + phrase[1:]


def subject_of(text: str) -> str:
    """The words before the verb, without an opening such as "If you are not happy,"."""
    subject = next(captured("subject", masked(pattern("opening phrase").sub("", text))), "")
    subject = re.sub(r" (?:that )?(?:we|you) (?:sell|make|stock|buy|order(?:ed)?)$", "", subject)
    return "" if says("not a scope", subject) or len(subject.split()) > LONGEST_SUBJECT else subject


def scopes_of(text: str, label: str = "") -> tuple[str, ...]:
    """`label` stands before the clause, as a table's first cell does."""
    phrases = [phrase for phrase in captured("scope", masked(text)) if not says("not a scope", phrase)]
    phrases += [f"{state} items" for state in captured("if in state", text)]
    return tuple(dict.fromkeys(scope for p in (label, subject_of(text), *phrases) for scope in _split(p)))


def _split(phrase: str) -> Iterator[str]:
    """Splits the state from the goods, as in "Electronics (opened)", since the data shows only the goods."""
    if says("fault", phrase):
        yield FAULTY
        return
    if state := says("state", phrase):
        rest = re.sub(r"\(.*\)", "", phrase.replace(state[0], "", 1))
        if not re.search(r",|\b(and|or|that|which)\b", rest):
            yield f"{state[0].lower()} items"
            phrase = rest
    phrase = re.sub(r"\s*\(([^)]*)\)", lambda inside: inside[0] if key_words(inside[1]) else "", phrase)
    if key_words(phrase):
        yield tidy(phrase)


def is_on_its_state(*scopes: str) -> bool:
    """Whether a scope is something that the customer did to the goods, and so knows for certain."""
    done = says("things that have been", *scopes)
    return bool(done and not says("done before sale", done[0]))


def heading_scopes(heading: str) -> tuple[str, ...]:
    """The scopes of a heading such as "Sale items", which narrows its clauses in any shop."""
    return tuple(_split(heading)) if says("fault", heading) or says("scope heading", heading) else ()
