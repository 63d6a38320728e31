"""From a question to scored sentences: FAISS and BM25 propose, and the matcher scores each proposal."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from index.dense import DenseIndex
from index.lexical import LexicalIndex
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
QUESTION_WORDS, MOST_CHARACTERS = 45, 1000  # of a longer text, the models are given only so much

# For text that the matcher cannot read, one of these is enough to answer. They are judged, not fitted.
ENOUGH_OVERLAP, ENOUGH_MEANING, UNREAD_WEIGHT = 0.15, 0.65, 12
NEAR_MISS = 5  # which such text loses besides, as its score cannot tell a near miss from a far one
ASKING = 0.15  # added to the similarity of a sentence that is a question


class Ranker:
    """The index of one state of the documents."""

    def __init__(self, documents: Mapping[str, Sequence[Passage]], embedder: Embedder, store: Store) -> None:
        texts = {
            name: [passage.in_context(at) for passage in passages for at in range(len(passage.sentences))]
            for name, passages in documents.items()
        }
        self._places = [
            (passage, position)
            for passages in documents.values()
            for passage in passages
            for position in range(len(passage.sentences))
        ]
        self._texts = [text for name in texts for text in texts[name]]
        self._matcher = shared_matcher()
        is_default = embedder.identity == f"local:{DEFAULT_MODEL}"
        self._embedder = (
            self._matcher if is_default and len(self._texts) <= MOST_SENTENCES_TO_MATCH else embedder
        )
        self._dense = DenseIndex(texts, self._embedder, store)
        self._matched = lru_cache(REMEMBERED_SENTENCES)(lambda text: self._matcher.vectors([text])[0])
        self._lexical = LexicalIndex(self._texts)
        self.hits = lru_cache(REMEMBERED_SEARCHES)(self._hits)

    def _hits(self, typed: str) -> tuple[Hit, ...]:
        typed = self._gist(typed)[:MOST_CHARACTERS]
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
        return float(self._matched(question) @ self._matched(self._texts[at]))

    def _gist(self, text: str) -> str:
        """Of a pasted message, the sentences that come nearest the documents. Its questions start ahead."""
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
        if self._dense.multilingual:  # an English model finds all foreign text alike
            lead = max(lead, meaning - ENOUGH_MEANING + overlap / 2)
        return UNREAD_WEIGHT * lead - NEAR_MISS * (lead < 0)
