"""The example files: reading them, and holding some lines out."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from training.slots import fill
from workers.requests.grammar import tidied

FOLDER = Path(__file__).parent / "examples"
HELD_OUT_PERCENT = 3
QUOTED = re.compile(r'"([^"]*)"')


@dataclass(frozen=True)
class Example:
    previous: str
    message: str
    steps: str
    place: str = ""  # file:line

    def __str__(self) -> str:
        return f"{self.previous} >> " * bool(self.previous) + f"{self.message} => {self.steps}"

    @property
    def held_out(self) -> bool:
        """Decided by the message, so that mending a label never moves a line."""
        return zlib.crc32(self.message.lower().encode()) % 100 < HELD_OUT_PERCENT

    @property
    def kind(self) -> str:
        if self.previous in ("report", "edit"):
            return self.previous
        return (
            "follow-up" if self.previous else "several" if " ; " in self.steps else self.steps.split(" ")[0]
        )

    def filled(self, rng: Random) -> "Example":
        """With its slots filled, and its quoted words in the case that the message has."""
        previous, message, steps = fill(rng, self.previous, self.message, self.steps)
        message = tidied(message)

        def as_typed(quoted: re.Match[str]) -> str:
            if find(quoted[1], message) or quoted[0] in previous:
                return quoted[0]
            return f'"{find(quoted[1], message, any_case=True) or quoted[1]}"'

        return replace(self, previous=previous, message=message, steps=QUOTED.sub(as_typed, steps))

    def stray_words(self) -> list[str]:
        """What the steps quote that neither the message nor the previous steps hold."""
        earlier = QUOTED.findall(self.previous)
        return [
            words
            for words in QUOTED.findall(self.steps)
            if words not in earlier and not find(words, self.message)
        ]


def find(words: str, message: str, any_case: bool = False) -> str:
    """The words as they stand in the message, cutting no word in two. Empty if they are not there."""
    text, sought = (message.lower(), words.lower()) if any_case else (message, words)
    at = text.find(sought) if words else -1
    while at >= 0:
        edges = (text[max(at - 1, 0) : at + 1] if at else "", text[at + len(words) - 1 :][:2])
        if not any(re.fullmatch(r"\w\w", edge) for edge in edges):
            return message[at : at + len(words)]
        at = text.find(sought, at + 1)
    return ""


def read(files: Iterable[Path] = ()) -> Iterator[Example]:
    """Every line of the files, or of all of them. A line with a leading # and no arrow is a comment."""
    for file in list(files) or sorted(FOLDER.glob("*.txt")):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if line.strip() and not (line.startswith("#") and " => " not in line):
                asked, _, steps = line.rpartition(" => ")
                previous, _, message = asked.rpartition(" >> ")
                yield Example(previous.strip(), message.strip(), steps.strip(), f"{file.name}:{number}")
