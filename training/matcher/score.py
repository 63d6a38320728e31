"""`python -m training.matcher.score` asks the policy tool the questions of the held-out shops."""

import tempfile
from collections import Counter
from pathlib import Path

from index.library import Library
from models.embeddings import load_embeddings
from tools.policy import policy_tool
from training.matcher.shelves import Shelf, shelves


def outcomes(shelf: Shelf, folder: Path) -> list[str]:
    for name, text in shelf.documents.items():
        (folder / name).write_text(text, encoding="utf-8")
    tool = policy_tool(Library(folder, folder / "cache", load_embeddings()))
    found = []
    for question in shelf.questions:
        quoted = " ".join(each.text for each in tool.invoke({"question": question.text}))
        near = (shelf.places[at] for at in question.near)
        holds = any(passage.sentences[at].text in quoted for passage, at in near)
        outcome = "declined" if not quoted else "right" if holds and question.answered else "wrong"
        found.append(f"{'answerable' if question.answered else 'unanswerable'}, {outcome}")
    return found


if __name__ == "__main__":
    counts: Counter[str] = Counter()
    for held_out in (shelf for shelf in shelves() if shelf.held_out):
        with tempfile.TemporaryDirectory() as scratch:
            counts.update(outcomes(held_out, Path(scratch)))
    for label, count in sorted(counts.items()):
        print(f"{label}: {count}")
