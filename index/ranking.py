"""From a question to scored sentences: FAISS and BM25 propose, and the reranker reads each proposal."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from index.dense import DenseIndex
from index.lexical import LexicalIndex
from index.passages import SENTENCE_END, Hit, Passage, best_first
from index.store import Store
from models.embeddings import Embedder
from models.reranker import shared_reranker

DENSE_CANDIDATES = 30
LEXICAL_CANDIDATES = 15
REMEMBERED_SEARCHES = 32
QUESTION_WORDS, MOST_CHARACTERS = 45, 1000  # of a longer text, the models are given only so much

# Fitted by logistic regression; docs/documents.md says on what.
READING_WEIGHT, MEANING_WEIGHT, BIAS = 0.64, 8.6, -0.2
# For text that the reranker cannot read, one of these is enough to answer. They are judged, not fitted.
ENOUGH_OVERLAP, ENOUGH_MEANING, UNREAD_WEIGHT = 0.15, 0.65, 12
NEAR_MISS = 5  # which such text loses besides, as its score cannot tell a near miss from a far one
ASKING = 0.15  # added to the similarity of a sentence that is a question


class Ranker:
    """The index of one state of the documents."""

    def __init__(self, documents: Mapping[str, Sequence[Passage]], embedder: Embedder, store: Store) -> None:
        texts = {
            name: [passage.in_context(sentence) for passage in passages for sentence in passage.sentences]
            for name, passages in documents.items()
        }
        self._places = [
            (passage, position)
            for passages in documents.values()
            for passage in passages
            for position in range(len(passage.sentences))
        ]
        self._texts = [text for name in texts for text in texts[name]]
        self._embedder = embedder
        self._dense = DenseIndex(texts, embedder, store)
        self._lexical = LexicalIndex(self._texts)
        self.hits = lru_cache(REMEMBERED_SEARCHES)(self._hits)

    def _hits(self, typed: str) -> tuple[Hit, ...]:
        reranker = shared_reranker()
        typed = self._gist(typed)[:MOST_CHARACTERS]
        english = reranker.reads(typed)
        question = self._lexical.respelled(typed, reranker.knows) if english else typed
        vector = self._embedder.vectors([question])[0]
        proposed = self._dense.nearest(vector, DENSE_CANDIDATES)
        proposed += self._lexical.nearest(question, LEXICAL_CANDIDATES)
        texts = {at: self._texts[at] for at in proposed}
        readable = [at for at in texts if english and reranker.reads(texts[at])]
        readings = dict(zip(readable, reranker.scores(question, [texts[at] for at in readable]), strict=True))
        hits = []
        for at, text in texts.items():
            meaning = self._dense.similarity(vector, at)
            if at in readings:
                score = READING_WEIGHT * readings[at] + MEANING_WEIGHT * meaning + BIAS
            else:
                score = self._unread_score(self._lexical.overlap(question, text), meaning)
            hits.append(Hit(*self._places[at], score))
        return best_first(hits)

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
