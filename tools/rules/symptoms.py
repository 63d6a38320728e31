"""Tells a report of a fault from a customer's other news by meaning, as no word list is complete."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from models.errors import ModelError
from models.matcher import Matcher, shared_matcher

if TYPE_CHECKING:
    import numpy as np

MOST_PARTS, LONGEST_PART = 24, 300
NEAR, AHEAD = 0.3, 0.1  # cosines: to the nearest faults, and above the nearest other news
_FAULTS = (
    "it has stopped working",
    "it will not switch on or hold a charge",
    "it keeps cutting out and turning itself off",
    "it makes a strange rattling noise",
    "it gets very hot and smells of burning",
    "the display has gone dim and blank",
    "the light keeps blinking on and off",
    "a part has broken off",
    "a piece came loose and fell out",
    "the stitching is coming undone",
    "the material has worn through and has holes",
    "the coating is flaking and discoloured",
    "it has bent and warped out of shape",
    "the mechanism is jammed and will not open or close",
    "water is getting through it",
    "it is unsteady and will not stay in place",
    "it has gone bad and tastes off",
    "there is something wrong with it, it is defective",
)
_OTHER_NEWS = (
    "I have changed my mind",
    "I do not like the colour or the style",
    "it does not look right in my home",
    "it is too big or too small, and does not fit",
    "it is heavier and less comfortable than I expected",
    "I do not like how it feels to wear",
    "it is not what I was hoping for",
    "I never used it and do not need it",
    "it is unworn with the tags on, still in its box",
    "it was an unwanted gift",
    "I found it cheaper elsewhere",
    "I would like to send it back for a refund",
    "can it still be returned or exchanged",
    "is it still under warranty",
    "please cancel the order",
    "my parcel has not arrived, and the tracking has not moved",
    "has it been shipped or delivered yet",
    "I was charged twice, and the discount code did not work",
    "how much was paid, and what was taken off",
    "I need to change my address",
    "I bought this item from you a while ago",
    "what items are in the order",
    "how do I clean it and look after it",
    "I love it, it works very well",
    "is there anything you can do",
    "hello, thank you, write a reply",
)


@cache
def _examples() -> "np.ndarray":
    return shared_matcher().vectors([*_FAULTS, *_OTHER_NEWS])


@lru_cache(maxsize=256)
def describes_a_fault(message: str) -> bool:
    """Tests each clause, since most of a letter is about other things. False if the model cannot load."""
    clauses = re.split(r"[.!?;:,()\n]| (?:and|but|so|because) ", message)
    parts = [part.strip()[:LONGEST_PART] for part in clauses if len(re.findall(r"[a-zA-Z']{2,}", part)) > 1]
    if not (parts and Matcher.reads(message)):
        return False
    try:
        near = shared_matcher().vectors(parts[:MOST_PARTS]) @ _examples().T
    except ModelError:
        return False
    fault, other = near[:, : len(_FAULTS)].max(axis=1), near[:, len(_FAULTS) :].max(axis=1)
    return bool(((fault > NEAR) & (fault > other + AHEAD)).any())
