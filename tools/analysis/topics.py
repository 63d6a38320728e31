"""Sorts sentences into themes by meaning, and tells complaints from praise."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from data import names

if TYPE_CHECKING:
    from models.embeddings import Embedder

MOST_EMBEDDED = 3000  # different sentences: some seconds' work
MOST_PER_TEXT = 30
LONGEST = 200  # characters of a sentence that are read
ON_TOPIC, AGREED = 0.4, 0.27  # the least score for a topic, and that where the nearest example agrees
CLEAR = 0.3  # how far from zero mood and rating must add up, for a sentence to take a side
TURN = 0.5  # how much lower the tone is after "but", short of the top rating
ALIKE = 0.5  # the mean likeness at which two groups of sentences are one theme
AKIN = 0.3  # the cosine at which a nameless theme is like another; a named one must be ALIKE
WIDESPREAD = 8  # a word in this many sentences is neutral, unless it is TELLING and COHERENT
TELLING = 3  # how many times commoner the word is on one side
COHERENT = 0.55  # the mean cosine among the sentences that use it
TOPIC_WEIGHT, WORD_WEIGHT = 0.15, 0.8  # what a shared topic or word adds to the cosine
APART = 0.03  # the share of its side at which a named group stands apart from its topic
NAMING, SECOND = 0.7, 0.5  # the share of a theme that uses the word that names it, and the next word
# Topics that are always one theme. Others span several, such as rust and a torn strap.
_SINGLE = {
    "Size and fit",
    "Condition on arrival",
    "Delivery",
    "Price and value",
    "Customer service",
    "Leaks",
}
_BREAK = re.compile(r"(?<=[.!?;])\s+|\s*\n\s*|\b(?:but|however|although|except)\b", re.IGNORECASE)
_TURN = re.compile(r"\b(?:but|however|except|though)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
# Any complaint or praise may use these, so they neither join sentences nor name a theme.
_EMPTY = (
    "day week month year time hour minute first one two three get got take took come came make made go went "
    "use start keep kept look feel felt buy bought order item product thing really already still even every "
    "always never within much way bit little lot well good great bad love lovely nice like would could also "
    "poor terrible awful horrible worst worse useless disappointed problem issue flaw hate excellent best "
    "better amazing awesome fantastic wonderful brilliant perfect happy pleased fine easily quite pretty"
)
Name = tuple[str, bool]  # a label, and whether it is in the writers' words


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
    is_own_words: bool = False  # the label is the writers', and no topic's


@dataclass(frozen=True)
class _Sentence:
    words: str
    holders: list[int]  # the texts that it is in
    count: float
    vector: np.ndarray
    mood: float
    tone: float
    side: int  # 1 for praise, -1 for a complaint, 0 if unclear
    topic: str
    is_verdict: bool  # it only passes judgement, as in "Love it"
    stems: frozenset[str]


def themes_in(
    texts: Sequence[Text], embedder: "Embedder", most: int = MOST_EMBEDDED, products: Collection[str] = ()
) -> tuple[list[Theme], int]:
    """The themes, commonest first, and the size of the sample if not every text was read."""
    read = _sample(texts, most)
    sentences = _judged(read, embedder, products)
    themes = []
    for side in (1, -1):
        groups = _grouped([each for each in sentences if each.side == side])
        _join(groups, [each for each in sentences if not each.side and each.tone * side > 0])
        for (label, is_own_words), group, holders in _counted_once(groups):
            count, words = sum(read[n].count for n in holders), frozenset(read[n].words for n in holders)
            centre = _centre(group)
            typical = max(
                [each for each in group if each.stems & {*_stems(label)} and is_own_words] or group,
                key=lambda s: s.vector @ centre + 0.1 * side * s.mood - 0.02 * abs(len(s.words.split()) - 8),
            )
            themes.append(Theme(label, side > 0, round(count), typical.words, words, is_own_words))
    sampled = len(read) * (len(read) < len(texts))
    return sorted(themes, key=lambda theme: (-theme.count, theme.is_praise, theme.quote)), sampled


@lru_cache(maxsize=2)
def _examples(embedder: "Embedder") -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each example's topic and vector, and a ridge regression from a vector to praise and to each topic."""
    topics = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    rows = [(label, side, text) for label, sides in topics.items() for side in sides for text in sides[side]]
    vectors = embedder.vectors([text for _, _, text in rows])
    wanted = [[1 if side == "good" else -1, *(label == topic for topic in topics)] for label, side, _ in rows]
    penalised = vectors @ vectors.T + 0.5 * np.eye(len(vectors), dtype=np.float32)
    weights = vectors.T @ np.linalg.solve(penalised, np.array(wanted, np.float32))
    return [label for label, _, _ in rows], vectors, weights


def _judged(texts: Sequence[Text], embedder: "Embedder", products: Collection[str]) -> list[_Sentence]:
    """A sentence that contradicts its rating, such as praise inside a complaint, counts on neither side."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    holders: dict[str, list[int]] = defaultdict(list)
    tones: dict[str, list[float]] = defaultdict(list)
    for number, text in enumerate(texts):
        turn = _TURN.search(text.words) if text.tone < 0.5 else None
        for part in _sentences(text):
            holders[part].append(number)
            tones[part].append(text.tone - TURN * bool(turn and text.words.find(part) > turn.start()))
    if not (parts := sorted(holders)):
        return []
    labels, examples, weights = _examples(embedder)
    topics = list(dict.fromkeys(labels))
    vectors = embedder.vectors([part[:LONGEST] for part in parts])
    empty, sentences = {*_stems(" ".join([_EMPTY, *STOPWORDS_EN_PLUS]))}, []
    for name in products:  # a make and a noun, as in Acme Travel Mug - Blue, say nothing of a fault
        said = _stems(re.split(r" [-–/] |[,(]", name)[0])
        empty.update(said[:1], said[-1:])
    for part, vector, (mood, *scores) in zip(parts, vectors, (vectors @ weights).tolist(), strict=True):
        counts = [texts[n].count for n in holders[part]]
        tone, best = fmean(tones[part], counts), scores.index(max(scores))
        side = (mood + tone > CLEAR and mood > -CLEAR) - (mood + tone < -CLEAR and mood < 0.2)
        least = AGREED if labels[(examples @ vector).argmax()] == topics[best] else ON_TOPIC
        topic, stems = topics[best] * (scores[best] >= least), frozenset(_stems(part[:LONGEST])) - empty
        is_verdict = not topics[best] and (len(stems) < 3 or scores[best] >= ON_TOPIC)
        sentences.append(
            _Sentence(part, holders[part], sum(counts), vector, mood, tone, side, topic, is_verdict, stems)
        )
    neutral = _neutral(sentences)
    return [replace(each, stems=each.stems - neutral) for each in sentences]


def _neutral(sentences: list[_Sentence]) -> set[str]:
    """Words that are used on both sides alike, or to say many things, as "phone" is in reviews of phones."""
    sides, neutral = Counter(each.side for each in sentences), set()
    for stem, users in _users([each for each in sentences if each.side]).items():
        if (size := len(users)) >= WIDESPREAD:
            good, bad = (sum(s.side == side for s in users) / max(sides[side], 1) for side in (1, -1))
            total = np.sum([each.vector for each in users], axis=0)
            mean_cosine = (total @ total - size) / (size * size - size)
            is_fault = bad > 2 * TELLING * good  # however variously it is put
            is_telling = max(good, bad) >= TELLING * min(good, bad) and mean_cosine >= COHERENT
            if not (is_fault or is_telling):
                neutral.add(stem)
    return neutral


def _users(sentences: list[_Sentence]) -> dict[str, list[_Sentence]]:
    users = defaultdict(list)
    for each in sentences:
        for stem in sorted(each.stems):
            users[stem].append(each)
    return users


def _grouped(sentences: list[_Sentence]) -> list[tuple[Name, list[_Sentence]]]:
    """Sentences that say the same. Small groups, and those with no word of their own, are pooled by topic."""
    pools: dict[str | int, tuple[Name, list[_Sentence]]] = {}
    least = APART * _size(sentences)
    for number, members in enumerate(_linked(_likeness(sentences)) if sentences else []):
        group = [sentences[n] for n in members]
        if sum(each.count * each.is_verdict for each in group) <= _size(group) / 2:
            topic = _topic(group)
            name = (topic, False) if topic in _SINGLE or (topic and _size(group) < least) else _name(group)
            pools.setdefault(" ".join(_stems(name[0])) or number, (name, []))[1].extend(group)
    return list(pools.values())


def _join(groups: list[tuple[Name, list[_Sentence]]], unclear: list[_Sentence]) -> None:
    """Adds each sentence of no clear side to a theme whose words it uses and whose meaning it is near."""
    named = [(group, _centre(group), {*_stems(phrase)}) for _, group in groups if (phrase := _phrase(group))]
    for each in unclear:
        near = [(each.vector @ centre, group) for group, centre, stems in named if stems & each.stems]
        cosine, group = max(near, key=lambda pair: pair[0], default=(0, []))
        if cosine >= ALIKE:
            group.append(each)


def _likeness(sentences: list[_Sentence]) -> np.ndarray:
    """How alike each pair of sentences is: their cosine, and more for a topic or a word in common."""
    vectors, places = np.array([each.vector for each in sentences]), defaultdict(list)
    for n, each in enumerate(sentences):
        for stem in each.stems:
            places[stem].append(n)
    shared = np.zeros((len(sentences),) * 2, np.float32)
    for members in places.values():
        shared[np.ix_(members, members)] += 1
    lengths = np.sqrt(np.maximum(shared.diagonal(), 1))
    likeness = vectors @ vectors.T + WORD_WEIGHT * shared / lengths / lengths[:, None]
    for topic in {each.topic for each in sentences if each.topic}:
        members = [n for n, each in enumerate(sentences) if each.topic == topic]
        likeness[np.ix_(members, members)] += TOPIC_WEIGHT
    return likeness


def _linked(likeness: np.ndarray) -> list[list[int]]:
    """Average linkage, by a chain of nearest neighbours: the work grows as the square, not the cube."""
    np.fill_diagonal(likeness, -np.inf)
    growing, done, chain = {n: [n] for n in range(len(likeness))}, [], [0]
    while growing:
        chain = chain or [next(iter(growing))]
        last = chain.pop()
        nearest = int(likeness[last].argmax())
        if likeness[last, nearest] < ALIKE:
            done.append(growing.pop(last))
        elif chain and likeness[last, chain[-1]] >= likeness[last, nearest] - 1e-6:
            other = chain.pop()
            sizes = len(growing[last]), len(growing[other])
            likeness[other] = likeness[:, other] = np.average(likeness[[last, other]], 0, sizes)
            growing[other] += growing.pop(last)
        else:
            chain += [last, nearest]
            continue
        likeness[:, last] = -np.inf
    return done


def _counted_once(groups: list[tuple[Name, list[_Sentence]]]) -> list[tuple[Name, list[_Sentence], set[int]]]:
    """Each theme's name, sentences and texts. A text in two like themes counts for the bigger alone."""
    kept: dict[str | int, tuple[Name, list[_Sentence], set[int]]] = {}
    counting: dict[int, list[tuple[str, np.ndarray]]] = defaultdict(list)  # each text's topics and centres
    for number, (pooled, group) in enumerate(sorted(groups, key=lambda pair: -_size(pair[1]))):
        name = whole if (whole := _name(group))[1] else pooled
        centre, topic, limit = _centre(group), _topic(group), ALIKE if name[0] else AKIN
        holders = {n for each in group for n in each.holders}
        if not name[0] and all(counting[n] for n in holders):
            continue  # never found alone, it is more words on the theme beside it
        own = {
            n
            for n in holders
            if not any(centre @ other >= limit and topic in ("", its) for its, other in counting[n])
        }
        if own:
            _, sentences, texts = kept.setdefault(" ".join(_stems(name[0])) or number, (name, [], set()))
            sentences += [each for each in group if own.intersection(each.holders)]
            texts |= own
        for n in own:
            counting[n].append((topic, centre))
    return list(kept.values())


def _name(group: list[_Sentence]) -> Name:
    """Names a group in its writers' words, unless there are none or a topic's label already holds them."""
    if not (phrase := _phrase(group)):
        return _topic(group), False
    topics = sorted({each.topic for each in group})
    return next(((t, False) for t in topics if {*_stems(phrase)} <= {*_stems(t)}), (phrase, True))


def _size(group: list[_Sentence]) -> float:
    return sum(each.count for each in group)


def _centre(group: list[_Sentence]) -> np.ndarray:
    total = np.sum([each.vector * each.count for each in group], axis=0)
    return total / np.linalg.norm(total)


def _topic(group: list[_Sentence]) -> str:
    """The topic of half of a group, or of a third if the group has no other."""
    sizes = {
        t: _size([each for each in group if each.topic == t]) for t in {each.topic for each in group} if t
    }
    least = _size(group) / (2 if len(sizes) > 1 else 3)
    return min((topic for topic in sizes if sizes[topic] >= least), default="")


def _phrase(group: list[_Sentence]) -> str:
    """A group's commonest word, if most of it uses that, with the next commonest if the two stand close."""
    size = _size(group)
    shares = {stem: _size(users) / size for stem, users in _users(group).items() if len(users) > 1}
    common = sorted((stem for stem in shares if shares[stem] >= SECOND), key=lambda stem: -shares[stem])
    if size < 3 or not common or shares[common[0]] < NAMING:
        return ""
    for wanted in [*({common[0], other} for other in common[1:]), {common[0]}]:
        phrases: Counter[str] = Counter()
        for each in (each for each in group if wanted <= each.stems):
            said, stems = list(_WORD.finditer(each.words[:LONGEST])), _stems(each.words[:LONGEST])
            first, last = min(map(stems.index, wanted)), max(map(stems.index, wanted))
            phrase = each.words[said[first].start() : said[last].end()]
            if last - first < 4 and "," not in phrase:
                phrases[phrase if phrase[1:2].isupper() else phrase[0].lower() + phrase[1:]] += round(
                    each.count
                )
        if phrases:
            return phrases.most_common(1)[0][0]
    return ""


def _stems(text: str) -> list[str]:
    return [names.stem(word.lower().replace("’", "'")) for word in _WORD.findall(text)]


def _sentences(text: Text) -> list[str]:
    parts = (part.strip(" ,;") for part in _BREAK.split(text.words))
    return list(dict.fromkeys(part for part in parts if len(part) > 2))[:MOST_PER_TEXT]


def _sample(texts: Sequence[Text], most: int) -> Sequence[Text]:
    """All the texts if they hold few enough sentences, or else an even sample, weighted to stand for all."""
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
