"""Search by meaning: sentence vectors in FAISS. The only module that imports langchain-community."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import faiss
import numpy as np
from langchain_core.documents import Document

from index.progress import progress
from index.store import Model, Store, digest_of
from models.embeddings import Embedder
from models.errors import ModelError

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*langchain.community", DeprecationWarning)
    from langchain_community.docstore.base import Docstore
    from langchain_community.vectorstores.faiss import FAISS
    from langchain_community.vectorstores.utils import DistanceStrategy

TEXTS_PER_STEP = 128
TEXTS_PER_SAVE = 32 * TEXTS_PER_STEP  # the most work that a killed build loses

# Embedded to learn a model's ways: how alike it finds unrelated texts, and whether it reads other scripts.
UNRELATED = [
    "The cat is sleeping on the sofa.",
    "Interest rates rose again in March.",
    "Whisk the eggs with a little sugar.",
    "How far away is the nearest star?",
]
TRANSLATION = "고양이가 소파에서 자고 있다."  # of the first


def _embed_files(
    texts: Mapping[str, Sequence[str]], embedder: Embedder, model: Model, store: Store
) -> Iterator[np.ndarray]:
    """For each file, a row for each text. Only texts with no stored vector are embedded."""
    digests = {name: [digest_of(text.encode()) for text in texts[name]] for name in texts}
    known = {name: store.vectors(name, model) for name in texts}
    missing = {
        name: [pair for pair in zip(digests[name], texts[name], strict=True) if pair[0] not in known[name]]
        for name in texts
    }
    total = sum(map(len, missing.values()))
    with progress("Indexing documents", "sentences", total=total) as bar:
        for name, pairs in missing.items():
            vectors = known[name] = {key: known[name][key] for key in digests[name] if key in known[name]}
            for start in range(0, len(pairs), TEXTS_PER_STEP):
                end = start + TEXTS_PER_STEP
                keys, step = zip(*pairs[start:end], strict=True)
                vectors.update(zip(keys, embedder.vectors(list(step)), strict=True))
                bar.update(len(step))
                if end >= len(pairs) or end % TEXTS_PER_SAVE == 0:
                    store.save_vectors(name, model, vectors)
    return (np.stack([known[name][key] for key in digests[name]]) for name in texts)


class _Positions(Docstore):
    """The library holds the texts, so a hit need only say which one it is."""

    def search(self, search: str) -> Document:
        return Document("", id=search)


class DenseIndex:
    def __init__(self, texts: Mapping[str, Sequence[str]], embedder: Embedder, store: Store) -> None:
        """`texts` holds each file's sentences. Positions count through the files in order."""
        probes = embedder.vectors([*UNRELATED, TRANSLATION])
        cosines = probes @ probes.T
        self._floor = min(float(cosines[np.triu_indices(len(UNRELATED), 1)].mean()), 0.95)
        self.multilingual = self._scaled(cosines[0, -1]) > 0.3
        self._index = faiss.IndexFlatIP(probes.shape[1])
        for matrix in _embed_files(texts, embedder, Model(embedder.identity, probes[0]), store):
            self._index.add(matrix)
        self._faiss = FAISS(
            embedder,
            self._index,
            _Positions(),
            {position: str(position) for position in range(self._index.ntotal)},
            distance_strategy=DistanceStrategy.MAX_INNER_PRODUCT,
        )

    def nearest(self, vector: np.ndarray, limit: int) -> list[int]:
        if len(vector) != self._index.d:
            raise ModelError("The embeddings endpoint now serves another model. Start Storedesk again.")
        return [int(str(hit.id)) for hit in self._faiss.similarity_search_by_vector(vector.tolist(), limit)]

    def cosine(self, vector: np.ndarray, position: int) -> float:
        return float(self._index.reconstruct(position) @ vector)

    def similarity(self, vector: np.ndarray, position: int) -> float:
        """About 0 for unrelated texts and 1 for the same text, whatever the model."""
        return self._scaled(self.cosine(vector, position))

    def _scaled(self, cosine: float) -> float:
        return (float(cosine) - self._floor) / (1 - self._floor)
