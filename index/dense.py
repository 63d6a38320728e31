"""Search by meaning: sentence vectors in FAISS. The only module that imports langchain-community."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import faiss
import numpy as np
from langchain_core.documents import Document

from index.progress import progress
from index.store import FORMAT, Store, digest_of
from models.embeddings import Embedder, LocalEmbedder
from models.errors import ModelError

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*langchain.community", DeprecationWarning)
    from langchain_community.docstore.base import Docstore
    from langchain_community.vectorstores.faiss import FAISS
    from langchain_community.vectorstores.utils import DistanceStrategy

TEXTS_PER_STEP = 128
TEXTS_PER_SAVE = 32 * TEXTS_PER_STEP  # the most work that a killed build loses

SAME_MODEL_COSINE = 0.99  # a server's vectors vary a little from call to call

# These probes show how alike a model finds unrelated texts, and whether it reads other scripts.
UNRELATED = [
    "The cat is sleeping on the sofa.",
    "Interest rates rose again in March.",
    "Whisk the eggs with a little sugar.",
    "How far away is the nearest star?",
]
TRANSLATION = "고양이가 소파에서 자고 있다."  # "The cat is sleeping on the sofa", in Korean


class _Positions(Docstore):
    """A docstore with no texts: the library holds those, so a hit needs only its position."""

    def search(self, search: str) -> Document:
        return Document("", id=search)


class DenseIndex:
    """`texts` holds each file's sentences. Positions count through the files in order."""

    def __init__(
        self, texts: Mapping[str, list[str]], embedder: Embedder, store: Store, previous: "DenseIndex | None"
    ) -> None:
        self._texts, self._embedder, self._store = texts, embedder, store
        # A server may put another model behind the same name, which its vector for a fixed text shows.
        self._probe = np.ones(1) if isinstance(embedder, LocalEmbedder) else self._probes[0]
        is_current = previous and previous._embedder is embedder and self._is_same_model(previous._probe)
        matrices = dict(previous._unchanged(texts)) if previous and is_current else {}
        matrices |= self._embedded({name: texts[name] for name in texts if name not in matrices})
        self._index = faiss.IndexFlatIP(next(iter(matrices.values())).shape[1])
        for name in texts:
            self._index.add(matrices.pop(name))
        self._faiss = FAISS(
            embedder,
            self._index,
            _Positions(),
            {position: str(position) for position in range(self._index.ntotal)},
            distance_strategy=DistanceStrategy.MAX_INNER_PRODUCT,
        )

    @cached_property
    def is_multilingual(self) -> bool:
        return self._scaled(self._probes[0] @ self._probes[-1]) > 0.3

    def nearest(self, vector: np.ndarray, limit: int) -> list[int]:
        if len(vector) != self._index.d:
            raise ModelError("The embeddings endpoint now serves another model. Start Storedesk again.")
        faiss.omp_set_num_threads(1)  # under OMP_THREAD_LIMIT, a large search would wait for threads for ever
        return [int(str(hit.id)) for hit in self._faiss.similarity_search_by_vector(vector.tolist(), limit)]

    def cosine(self, vector: np.ndarray, position: int) -> float:
        return float(self._index.reconstruct(position) @ vector)

    def similarity(self, vector: np.ndarray, position: int) -> float:
        """About 0 for unrelated texts and 1 for the same text, whatever the model."""
        return self._scaled(self.cosine(vector, position))

    def _scaled(self, cosine: float) -> float:
        return (float(cosine) - self._floor) / (1 - self._floor)

    @cached_property
    def _probes(self) -> np.ndarray:
        return self._embedder.vectors([*UNRELATED, TRANSLATION])

    @cached_property
    def _floor(self) -> float:
        """The mean cosine of unrelated texts."""
        cosines = self._probes @ self._probes.T
        return min(float(cosines[np.triu_indices(len(UNRELATED), 1)].mean()), 0.95)

    def _is_same_model(self, probe: np.ndarray) -> bool:
        is_local = isinstance(self._embedder, LocalEmbedder)
        return is_local or (len(probe) == len(self._probe) and probe @ self._probe >= SAME_MODEL_COSINE)

    def _unchanged(self, texts: Mapping[str, list[str]]) -> Iterator[tuple[str, np.ndarray]]:
        """This index's vectors for each file whose sentences are still the same."""
        start = 0
        for name, own in self._texts.items():
            if own == texts.get(name):
                yield name, self._index.reconstruct_n(start, len(own))
            start += len(own)

    def _embedded(self, texts: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, np.ndarray]]:
        """Each file's vectors, a row for each text. Only texts with no stored vector are embedded."""
        digests = {name: [digest_of(text.encode()) for text in texts[name]] for name in texts}
        known = {name: self._stored(name) for name in texts}
        missing = {
            name: [
                pair for pair in zip(digests[name], texts[name], strict=True) if pair[0] not in known[name]
            ]
            for name in texts
        }
        with progress("Indexing documents", "sentences", total=sum(map(len, missing.values()))) as bar:
            for name, pairs in missing.items():
                stored = known.pop(name)
                vectors = {key: stored[key] for key in digests[name] if key in stored}
                for start in range(0, len(pairs), TEXTS_PER_STEP):
                    end = start + TEXTS_PER_STEP
                    keys, step = zip(*pairs[start:end], strict=True)
                    vectors.update(zip(keys, self._embedder.vectors(list(step)), strict=True))
                    bar.update(len(step))
                    if end >= len(pairs) or end % TEXTS_PER_SAVE == 0:
                        self._save(name, vectors)
                yield name, np.stack([vectors[key] for key in digests[name]])

    def _stored(self, name: str) -> dict[str, np.ndarray]:
        """The file's stored vectors from this model, by the digest of each one's text."""
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            self._store.path(name, ".npz").open("rb") as file,
            np.load(file, allow_pickle=False) as stored,
        ):
            is_current = stored["format"] == FORMAT and stored["model"] == self._embedder.identity
            if is_current and self._is_same_model(stored["probe"]):
                return dict(zip(stored["digests"].tolist(), stored["vectors"], strict=True))
        return {}

    def _save(self, name: str, vectors: Mapping[str, np.ndarray]) -> None:
        buffer, matrix, model = io.BytesIO(), np.stack(list(vectors.values())), self._embedder.identity
        np.savez(buffer, format=FORMAT, model=model, probe=self._probe, digests=list(vectors), vectors=matrix)
        self._store.write(self._store.path(name, ".npz"), buffer.getvalue())
