"""Search by words: BM25 over stems, character pairs for Korean, Chinese and Japanese, and spelling."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS
from rapidfuzz import process
from rapidfuzz.distance import OSA

from data.names import stem

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+)")
_STOPWORDS = frozenset(STOPWORDS_EN_PLUS)


def words_of(text: str) -> list[str]:
    """Lower-case words without stopwords. Scripts with no spaces between words give character pairs."""
    words: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if run:
            words += [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        elif word not in _STOPWORDS:
            words.append(word)
    return words


def stems_in(text: str) -> list[str]:
    return list(map(stem, words_of(text)))


class LexicalIndex:
    def __init__(self, worded: Sequence[list[str]]) -> None:
        """Takes the `words_of` each text."""
        self._vocabulary = [word for word, _ in Counter(chain.from_iterable(worded)).most_common()]
        stemmed = [list(map(stem, words)) for words in worded]
        self._size = len(worded)
        self._texts_with = Counter(chain.from_iterable(map(set, stemmed)))
        self._bm25 = bm25s.BM25()
        if self._vocabulary:
            self._bm25.index(stemmed, show_progress=False)

    def nearest(self, question: str, limit: int) -> list[int]:
        stems = sorted(set(stems_in(question)) & self._texts_with.keys())
        if not stems:
            return []
        scores = self._bm25.get_scores(stems)
        return [int(at) for at in np.argsort(-scores, kind="stable")[:limit] if scores[at] > 0]

    def overlap(self, question: str, text: str) -> float:
        """The share of the question's words that the text holds, rare words counting for more."""
        weights = {stem: self._weight(stem) for stem in stems_in(question)}
        held = set(stems_in(text))
        return sum(weight for stem, weight in weights.items() if stem in held) / (sum(weights.values()) or 1)

    def _weight(self, stem: str) -> float:
        if stem in self._texts_with:
            return math.log(1 + self._size / self._texts_with[stem])
        return math.log(1 + self._size) / 2  # a word that no text has is often mere phrasing

    def respelled(self, text: str, is_word: Callable[[str], bool]) -> str:
        """The text with each mistyped word replaced by a word of the documents, one or two edits away."""

        def corrected(match: re.Match[str]) -> str:
            word = match[0].lower()
            if word in _STOPWORDS or stem(word) in self._texts_with or is_word(word) or is_word(stem(word)):
                return match[0]
            slips = 1 if len(word) < 9 else 2
            near = process.extract(word, self._vocabulary, scorer=OSA.distance, score_cutoff=slips)
            return next((other for other, _, _ in near if other[0] == word[0]), match[0])

        return re.sub(r"\b[A-Za-z]{4,}\b", corrected, text)
