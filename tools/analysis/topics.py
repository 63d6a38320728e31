"""Sorts sentences into themes by meaning, and tells complaints from praise."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    import numpy as np

    from models.embeddings import Embedder

MOST_EMBEDDED = 1500  # different sentences; the words of these then place the rest
LONGEST = 200  # characters of a sentence that are read
ON_TOPIC, AGREED = 0.4, 0.27  # a topic's score, and the same where the nearest example is of that topic
ALIKE = 0.6  # the cosine at which sentences of no topic are one theme
CLEAR = 0.3
_BREAK = re.compile(r"(?<=[.!?;])\s+|\s*\n\s*|\b(?:but|however|although|except)\b", re.IGNORECASE)
Key = tuple[str | int, bool]  # a topic's label or a cluster's number, and whether it is praise


@dataclass(frozen=True)
class Text:
    words: str
    count: int
    tone: float  # from its rating: -1 for the lowest, 1 for the highest, 0 for none


@dataclass(frozen=True)
class Theme:
    label: str  # empty where only the quotation can name it
    is_praise: bool
    count: int  # of texts, each counted once
    quote: str


def themes_in(
    texts: Sequence[Text], embedder: "Embedder", most: int = MOST_EMBEDDED
) -> tuple[list[Theme], bool]:
    """The commonest first, and whether every sentence was read by the model."""
    import numpy as np

    holders: dict[str, list[int]] = defaultdict(list)
    for number, text in enumerate(texts):
        for part in dict.fromkeys(part.strip(" ,;") for part in _BREAK.split(text.words)):
            if len(part) > 2:
                holders[part].append(number)
    if not holders:
        return [], True
    counts = {part: sum(texts[n].count for n in held) for part, held in holders.items()}
    tones = {
        part: sum(texts[n].count * texts[n].tone for n in held) / counts[part]
        for part, held in holders.items()
    }
    parts = sorted(holders, key=lambda part: (-counts[part], crc32(part.encode())))
    read, rest = parts[:most], parts[most:]
    vectors = embedder.vectors([part[:LONGEST] for part in read])
    keys = _keys(vectors, [tones[part] for part in read], embedder)
    found: dict[Key | None, set[int]] = defaultdict(set)
    for part, key in zip(parts, [*keys, *_by_words(read, keys, rest, tones)], strict=True):
        found[key].update(holders[part])
    themes = []
    for key in filter(None, dict.fromkeys(keys)):
        members = [n for n, other in enumerate(keys) if other == key]
        centre = np.average(vectors[members], axis=0, weights=[counts[read[n]] for n in members])
        centre += _examples(embedder)[2][:, 0] * (0.1 if key[1] else -0.1)  # typical, and plainly of its side
        typical = max(members, key=lambda n: vectors[n] @ centre - 0.02 * abs(len(read[n].split()) - 8))
        label = key[0] if isinstance(key[0], str) else ""
        themes.append(Theme(label, key[1], sum(texts[n].count for n in found[key]), read[typical]))
    return sorted(themes, key=lambda theme: (-theme.count, theme.quote)), not rest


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
        is_praise, is_complaint = side > CLEAR and mood > -2 * CLEAR, side < -CLEAR and mood < CLEAR
        if not topic or not (is_praise or is_complaint):
            keys.append(None)
        elif max(scores) >= (AGREED if labels[nearest[n]] == topic else ON_TOPIC):
            keys.append((topic, is_praise))
        else:
            if not leaders or (vectors[leaders] @ vectors[n]).max() < ALIKE:
                leaders.append(n)
            keys.append((leaders[(vectors[leaders] @ vectors[n]).argmax()], is_praise))
    return keys


def _by_words(
    read: list[str], keys: list[Key | None], rest: list[str], tones: dict[str, float]
) -> list[Key | None]:
    """Ridge regression from the words and rating of the sentences that were read to their themes."""
    import numpy as np

    def features(part: str) -> list[str]:
        return [
            *dict.fromkeys(word[:5] for word in re.findall(r"\w+", part.lower())),
            f"*{round(tones[part] * 2)}",
        ]

    if not rest:
        return []
    classes = list(dict.fromkeys([None, *(key for key, _ in Counter(keys).most_common(40))]))
    known = {
        word: n for n, word in enumerate(dict.fromkeys(word for part in read for word in features(part)))
    }
    seen = np.zeros((len(read), len(known) + 1), np.float32)  # the last column is for words not seen
    for n, part in enumerate(read):
        seen[n, [known[word] for word in features(part)]] = 1
    wanted = np.eye(len(classes), dtype=np.float32)[[classes.index(k) if k in classes else 0 for k in keys]]
    weights = _ridge(seen, wanted, 1)
    placed: list[Key | None] = []
    for start in range(0, len(rest), 5000):
        rows = [[known.get(word, -1) for word in features(part)] for part in rest[start : start + 5000]]
        starts = np.cumsum([0, *map(len, rows[:-1])])
        scores = np.add.reduceat(weights[[n for row in rows for n in row]], starts)
        placed += [classes[n] for n in scores.argmax(axis=1)]
    return placed
