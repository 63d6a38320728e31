"""Sorts sentences into themes by meaning, and tells complaints from praise."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    import numpy as np

    from models.embeddings import Embedder

MOST_EMBEDDED = 3000  # different sentences: some seconds' work
MOST_PER_TEXT = 30
LONGEST = 200  # characters of a sentence that are read
ON_TOPIC, AGREED = 0.4, 0.27  # a topic's score, and the same where the nearest example is of that topic
ALIKE = 0.6  # the cosine at which sentences of no topic are one theme
CLEAR = 0.3
_BREAK = re.compile(r"(?<=[.!?;])\s+|\s*\n\s*|\b(?:but|however|although|except)\b", re.IGNORECASE)
Key = tuple[str | int, bool]  # a topic's label or a cluster's number, and whether it is praise


@dataclass(frozen=True)
class Text:
    words: str
    count: float
    tone: float  # from its rating: -1 for the lowest, 1 for the highest, 0 for none


@dataclass(frozen=True)
class Theme:
    label: str  # empty where only the quotation can name it
    is_praise: bool
    count: int  # of texts, each counted once
    quote: str
    texts: frozenset[str] = frozenset()  # those that it counts


def themes_in(
    texts: Sequence[Text], embedder: "Embedder", most: int = MOST_EMBEDDED
) -> tuple[list[Theme], int]:
    """The commonest first, and the size of the sample if not every text was read."""
    import numpy as np

    read = _sample(texts, most)
    holders: dict[str, list[int]] = defaultdict(list)
    for number, text in enumerate(read):
        for part in _sentences(text):
            holders[part].append(number)
    if not (parts := sorted(holders, key=lambda part: (-len(holders[part]), part))):
        return [], 0
    counts = [[read[n].count for n in holders[part]] for part in parts]
    tones = [fmean([read[n].tone for n in holders[p]], own) for p, own in zip(parts, counts, strict=True)]
    vectors = embedder.vectors([part[:LONGEST] for part in parts])
    groups: dict[Key, list[int]] = defaultdict(list)
    for n, key in enumerate(_keys(vectors, tones, embedder)):
        if key:
            groups[key].append(n)
    themes = []
    for (label, is_praise), members in groups.items():
        centre = np.average(vectors[members], axis=0, weights=[sum(counts[n]) for n in members])
        centre += _examples(embedder)[2][:, 0] * (0.1 if is_praise else -0.1)  # and plainly of its side
        typical = max(members, key=lambda n: vectors[n] @ centre - 0.02 * abs(len(parts[n].split()) - 8))
        own = [read[n] for n in {n for member in members for n in holders[parts[member]]}]
        count, words = round(sum(text.count for text in own)), frozenset(text.words for text in own)
        themes.append(Theme(label if isinstance(label, str) else "", is_praise, count, parts[typical], words))
    sampled = len(read) * (len(read) < len(texts))
    return sorted(themes, key=lambda theme: (-theme.count, theme.quote)), sampled


@lru_cache(maxsize=2)
def _examples(embedder: "Embedder") -> tuple[list[str], "np.ndarray", "np.ndarray"]:
    """Each example's topic and vector, and a ridge regression from a vector to praise and to each topic."""
    import numpy as np

    topics = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    rows = [(label, side, text) for label, sides in topics.items() for side in sides for text in sides[side]]
    vectors = embedder.vectors([text for _, _, text in rows])
    wanted = [[1 if side == "good" else -1, *(label == topic for topic in topics)] for label, side, _ in rows]
    return [label for label, _, _ in rows], vectors, _ridge(vectors, np.array(wanted, np.float32), 0.5)


def _ridge(inputs: "np.ndarray", wanted: "np.ndarray", penalty: float) -> "np.ndarray":
    import numpy as np

    return inputs.T @ np.linalg.solve(
        inputs @ inputs.T + penalty * np.eye(len(inputs), dtype=np.float32), wanted
    )


def _keys(vectors: "np.ndarray", tones: list[float], embedder: "Embedder") -> list[Key | None]:
    """A sentence that contradicts its rating, such as praise inside a complaint, counts on neither side."""
    labels, examples, weights = _examples(embedder)
    topics, nearest = list(dict.fromkeys(labels)), (vectors @ examples.T).argmax(axis=1)
    leaders: list[int] = []
    keys: list[Key | None] = []
    for n, (mood, *scores) in enumerate((vectors @ weights).tolist()):
        topic, side = topics[scores.index(max(scores))], mood + tones[n]
        is_praise, is_complaint = side > CLEAR and mood > -CLEAR, side < -CLEAR and mood < 0.2
        if not topic or not (is_praise or is_complaint):
            keys.append(None)
        elif max(scores) >= (AGREED if labels[nearest[n]] == topic else ON_TOPIC):
            keys.append((topic, is_praise))
        else:
            if not leaders or (vectors[leaders] @ vectors[n]).max() < ALIKE:
                leaders.append(n)
            keys.append((leaders[(vectors[leaders] @ vectors[n]).argmax()], is_praise))
    return keys


def _sentences(text: Text) -> list[str]:
    parts = (part.strip(" ,;") for part in _BREAK.split(text.words))
    return list(dict.fromkeys(part for part in parts if len(part) > 2))[:MOST_PER_TEXT]


def _sample(texts: Sequence[Text], most: int) -> Sequence[Text]:
    """All, if they hold few enough different sentences. Else every nth, counted as those it stands for."""
    seen: set[str] = set()
    for text in texts:
        seen.update(_sentences(text))
        if len(seen) > most:
            break
    else:
        return texts
    texts = sorted(texts, key=lambda text: (text.tone, crc32(text.words.encode())))
    boosts = [1 if text.tone > 0.5 else 3 for text in texts]  # complaints are few, and matter most
    sizes = [text.count * boost for text, boost in zip(texts, boosts, strict=True)]
    length = fmean(len(_sentences(text)) for text in texts[:: len(texts) // 200 + 1])
    step = max(sum(sizes) * length / most, 1)
    hits = (after // step - before // step for before, after in pairwise(accumulate(sizes, initial=0)))
    picks = zip(texts, sizes, boosts, hits, strict=True)
    return [
        text if size >= step else replace(text, count=step / boost) for text, size, boost, hit in picks if hit
    ]
