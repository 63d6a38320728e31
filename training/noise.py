"""Makes an example look as people type: sloppy, padded, after another request, or beside another question."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from training.bank import QUOTED, Example, find
from training.compose import followed_up, with_clause, with_new_name
from training.slots import words

_QUESTIONS = ("show", "list", "share", "why", "themes", "together", "restock", "order", "docs")
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_SHORT_FORMS = {
    **{"what's": "whats", "who's": "whos", "where's": "wheres", "how's": "hows", "haven't": "havent"},
    **{"didn't": "didnt", "don't": "dont", "hasn't": "hasnt", "isn't": "isnt", "what is": "what's"},
    **{"please": "pls", "you": "u", "average": "avg", "customers": "custs", "customer": "cust"},
    **{"quantity": "qty", "percentage": "%", "percent": "pct", "versus": "vs", "and": "&", "with": "w/"},
    **{"without": "w/o", "number of": "no. of", "revenue": "rev", "products": "prods", "about": "abt"},
    **{"anyone": "any1", "someone": "some1", "people": "ppl", "back": "bk", "before": "b4", "to": "2"},
    **{"for": "4", "are": "r", "what": "wot", "how many": "hw many", "how much": "hw much", "vs": "v"},
    **{"between": "btwn", "discount": "disc", "orders": "ords", "delivery": "deliv", "second": "2nd"},
    **{"first": "1st", "yesterday": "yest", "amount": "amt", "number": "num", "why": "y"},
}


def varied(rng: Random, example: Example, others: Sequence[Example]) -> Example:
    """The example, filled and changed in ways that leave its meaning alone."""
    example = (with_new_name(rng, example) if rng.random() < 0.3 else example).filled(rng)
    if (roll := rng.random()) < 0.16:
        example = with_clause(rng, example)
    elif roll < 0.23:
        example = followed_up(rng, example)
    elif roll < 0.29:
        example = _joined(rng, example, rng.choice(others).filled(rng))
    changes = [(0.10, _mistyped), (0.04, _without_vowels), (0.05, _without_small_words), (0.16, _shortened)]
    changes += [(0.3, _repunctuated), (0.10, _padded), (0.3, _recased)]
    for chance, change in changes:
        if rng.random() < chance and not (changed := change(rng, example)).stray_words():
            example = changed
    if _stands_alone(example) and rng.random() < 0.25:
        earlier = rng.choice(others)
        if earlier.kind in _QUESTIONS:
            example = replace(example, previous=earlier.filled(rng).steps)
    return example


def _stands_alone(example: Example) -> bool:
    return not example.previous and not re.search(r"\b(that|more)\b", example.steps.split(" ; ")[0])


def _rewritten(example: Example, rewrite: Callable[[str], str]) -> Example:
    """The message rewritten, and with it whatever the steps quote from it."""

    def quoted(match: re.Match[str]) -> str:
        return f'"{rewrite(match[1])}"' if find(match[1], example.message) else match[0]

    return replace(example, message=rewrite(example.message), steps=QUOTED.sub(quoted, example.steps))


def _mistyped(rng: Random, example: Example) -> Example:
    if not (long_words := re.findall(r"\b[A-Za-z][a-z]{4,}\b", example.message)):
        return example
    word = rng.choice(long_words)
    at = rng.randrange(1, len(word) - 1)
    key = _KEYBOARD.index(word[at])
    beside = rng.choice(_KEYBOARD[max(key - 1, 0) : key + 2].replace(word[at], "").strip())
    pair = rng.choice(
        [word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2], beside + word[at + 1]]
    )
    return _rewritten(example, lambda text: re.sub(rf"\b{word}\b", word[:at] + pair + word[at + 2 :], text))


def _without_vowels(rng: Random, example: Example) -> Example:
    """One word as it is typed on a phone: "stck" for "stock"."""
    if not (long_words := re.findall(r"\b[a-z]{5,}\b", example.message)):
        return example
    word = rng.choice(long_words)
    short = word[0] + re.sub("[aeiou]", "", word[1:])
    return _rewritten(example, lambda text: re.sub(rf"\b{word}\b", short, text)) if short[3:] else example


def _without_small_words(rng: Random, example: Example) -> Example:
    message = re.sub(r"\b(the|our|is|are|was|were) (?=\w)", "", example.message)
    return replace(example, message=message) if "draft" not in example.steps else example


def _shortened(rng: Random, example: Example) -> Example:
    present = [long for long in _SHORT_FORMS if find(long, example.message)]
    if not present:
        return example
    long = rng.choice(present)
    return _rewritten(example, lambda text: re.sub(rf"\b{long}\b(?!')", _SHORT_FORMS[long], text))


def _repunctuated(rng: Random, example: Example) -> Example:
    message = example.message.rstrip("?.! ") or example.message
    if rng.random() < 0.2:
        message = message.replace(", ", " ")
    return replace(example, message=message + rng.choice(["", "", "", "?", "?", "?", ".", "??", " ?"]))


def _padded(rng: Random, example: Example) -> Example:
    if example.steps in ("chat", "confirm") or "draft" in example.steps:
        return example
    if rng.random() < 0.6:
        return replace(example, message=f"{rng.choice(words('openings'))} {example.message}")
    comma = "," * (example.message[-1].isalnum() and rng.random() < 0.6)
    return replace(example, message=f"{example.message}{comma} {rng.choice(words('closings'))}")


def _recased(rng: Random, example: Example) -> Example:
    if rng.random() < 0.55:
        return _rewritten(example, rng.choices([str.lower, str.upper, str.title], [30, 1, 1])[0])
    return replace(example, message=example.message[0].upper() + example.message[1:]).filled(rng)


def _joined(rng: Random, first: Example, second: Example) -> Example:
    steps = []
    for part in (first, second):
        asked = part.message.rstrip("?.! ")
        if part.kind not in _QUESTIONS or not _stands_alone(part) or len(asked.split()) > 12 or '"' in asked:
            return first
        steps.append(f'docs "{asked}"' if part.steps == "docs" else part.steps)
    if first.steps == second.steps:
        return first
    joint = rng.choice(
        ["? ", "? also ", "? Also, ", "? and ", ". And ", ", and also ", "; ", "? oh and ", ". Separately, "]
    )
    return replace(
        first, message=first.message.rstrip("?.! ") + joint + second.message, steps=" ; ".join(steps)
    )
