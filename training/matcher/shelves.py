"""Reads the example files: each is one shop's documents, with questions under the lines that answer them."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from index.markup import read_text
from index.passages import Passage, split

EXAMPLES = Path(__file__).parent / "examples"
HELD_OUT_ONE_IN = 7
_QUESTION = re.compile(r"\s+([?!]) (.+)")


@dataclass(frozen=True)
class Question:
    text: str
    near: tuple[int, ...]  # the sentences of the line that it stands under
    answered: bool  # if not, those sentences only share its topic


@dataclass(frozen=True)
class Shelf:
    name: str
    documents: dict[str, str]
    places: list[tuple[Passage, int]]  # each sentence, in reading order
    questions: list[Question]

    @property
    def held_out(self) -> bool:
        return zlib.crc32(self.name.encode()) % HELD_OUT_ONE_IN == 0

    @property
    def texts(self) -> list[str]:
        return [passage.in_context(at) for passage, at in self.places]


def shelves(folder: Path = EXAMPLES) -> Iterator[Shelf]:
    for path in sorted(folder.glob("*.txt")):
        shelf = Shelf(path.stem, {}, [], [])
        parts = re.split(r"^= (\S+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            _add_document(shelf, name, body.splitlines())
        yield shelf


def _add_document(shelf: Shelf, name: str, lines: list[str]) -> None:
    text = "\n".join(line for line in lines if not _QUESTION.fullmatch(line))
    text = re.sub(r"^(\|.*\n)(?!\|)", r"\1\n", text, flags=re.MULTILINE)  # a blank line ends a table
    shelf.documents[name] = text
    following = len(shelf.places)
    passages = split(name, read_text(text.encode()))
    shelf.places.extend((passage, at) for passage in passages for at in range(len(passage.sentences)))
    words = [_words(passage.sentences[at].text) for passage, at in shelf.places]
    near: tuple[int, ...] = ()
    for line in lines:
        if asked := _QUESTION.fullmatch(line):
            if near:
                shelf.questions.append(Question(asked[2], near, asked[1] == "?"))
            continue
        near, own = (), _words(line)
        if not own or line.startswith("#"):
            continue
        # A line holds one sentence or more; a table row's sentence holds the header's words too.
        for at in range(following, len(words)):
            if words[at] <= own or (not near and own <= words[at]):
                near, following = (*near, at), at + 1
            elif near or at > following + 3:
                break


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"^\s*\d+[.)] ", "", text)))
