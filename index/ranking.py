"""From a question to scored sentences: FAISS and BM25 propose, and the matcher scores each proposal."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from index.dense import DenseIndex
from index.lexical import LexicalIndex, words_of
from index.passages import SENTENCE_END, Hit, Passage, best_first
from index.store import Store
from models.embeddings import DEFAULT_MODEL, Embedder
from models.matcher import ANSWERING, SCALE, shared_matcher

# The matcher is the better searcher, but too slow to index more sentences than this.
MOST_SENTENCES_TO_MATCH = 1500
REMEMBERED_SENTENCES = 5000
DENSE_CANDIDATES = 30
LEXICAL_CANDIDATES = 15
REMEMBERED_SEARCHES = 32
QUESTION_WORDS, MOST_CHARACTERS = 45, 1000  # a longer question is cut to these

# Text that the matcher cannot read answers if it has this much overlap or meaning. The values are untuned.
ENOUGH_OVERLAP, ENOUGH_MEANING, UNREAD_WEIGHT = 0.15, 0.65, 12
NEAR_MISS = 5  # a further penalty for such text when it falls short
ASKING = 0.15  # added to the similarity of a sentence that is a question


class _Sentences(NamedTuple):
    """One document's sentences, as the two indexes take them."""

    places: list[tuple[Passage, int]]
    texts: list[str]
    words: list[list[str]]


def _sentences_of(passages: Sequence[Passage]) -> _Sentences:
    places = [(passage, at) for passage in passages for at in range(len(passage.sentences))]
    texts = [passage.in_context(at) for passage, at in places]
    return _Sentences(places, texts, list(map(words_of, texts)))


@lru_cache(REMEMBERED_SENTENCES)
def _matched(matcher: Embedder, text: str) -> np.ndarray:
    return matcher.vectors([text])[0]


class Ranker:
    """The index of one state of the documents. It takes over `previous`'s work on unchanged ones."""

    def __init__(
        self,
        documents: Mapping[str, Sequence[Passage]],
        embedder: Embedder,
        store: Store,
        previous: "Ranker | None",
    ) -> None:
        self.documents = documents
        self._files: dict[str, _Sentences] = {
            name: previous._files[name]
            if previous and previous.documents.get(name) == passages
            else _sentences_of(passages)
            for name, passages in documents.items()
        }
        self._places = [place for file in self._files.values() for place in file.places]
        self._texts = [text for file in self._files.values() for text in file.texts]
        self._matcher = shared_matcher()
        is_default = embedder.identity == f"local:{DEFAULT_MODEL}"
        self._embedder = (
            self._matcher if is_default and len(self._texts) <= MOST_SENTENCES_TO_MATCH else embedder
        )
        texts = {name: file.texts for name, file in self._files.items()}
        earlier = previous._dense if previous else None
        self._dense: DenseIndex = DenseIndex(texts, self._embedder, store, earlier)
        self._lexical = LexicalIndex([words for file in self._files.values() for words in file.words])
        self.hits = lru_cache(REMEMBERED_SEARCHES)(self._hits)

    def _hits(self, typed: str) -> tuple[Hit, ...]:
        typed = self._shortened(typed)[:MOST_CHARACTERS]
        english = self._matcher.reads(typed)
        question = self._lexical.respelled(typed, self._matcher.knows) if english else typed
        vector = self._embedder.vectors([question])[0]
        proposed = self._dense.nearest(vector, DENSE_CANDIDATES)
        proposed += self._lexical.nearest(question, LEXICAL_CANDIDATES)
        hits = []
        for at in dict.fromkeys(proposed):
            text = self._texts[at]
            if english and self._matcher.reads(text):
                score = SCALE * (self._cosine(question, vector, at) - ANSWERING)
            else:
                score = self._unread_score(
                    self._lexical.overlap(question, text), self._dense.similarity(vector, at)
                )
            hits.append(Hit(*self._places[at], score))
        return best_first(hits)

    def _cosine(self, question: str, vector: np.ndarray, at: int) -> float:
        if self._embedder is self._matcher:
            return self._dense.cosine(vector, at)
        return float(_matched(self._matcher, question) @ _matched(self._matcher, self._texts[at]))

    def _shortened(self, text: str) -> str:
        """Shortens a pasted message to the sentences nearest the documents, preferring its questions."""
        sentences = SENTENCE_END.split(text)
        if len(text.split()) <= QUESTION_WORDS or len(sentences) == 1:
            return text
        nearness = [
            self._dense.similarity(vector, self._dense.nearest(vector, 1)[0]) + ASKING * ("?" in sentence)
            for sentence, vector in zip(sentences, self._embedder.vectors(sentences), strict=True)
        ]
        kept: list[int] = []
        for at in sorted(range(len(sentences)), key=lambda at: -nearness[at]):
            if kept and sum(len(sentences[each].split()) for each in (*kept, at)) > QUESTION_WORDS:
                break
            kept.append(at)
        return " ".join(sentences[at] for at in sorted(kept))

    def _unread_score(self, overlap: float, meaning: float) -> float:
        lead = overlap - ENOUGH_OVERLAP
        if self._dense.is_multilingual:  # an English model finds all foreign text alike
            lead = max(lead, meaning - ENOUGH_MEANING + overlap / 2)
        return UNREAD_WEIGHT * lead - NEAR_MISS * (lead < 0)
