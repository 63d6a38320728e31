"""Text to unit vectors, by a local model or an endpoint. Nothing loads until the first call."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

from langchain_core.embeddings import Embeddings

from models.addresses import OPENAI_URL, is_loopback, key_header, split_query, tls_context
from models.encoder import ONNX_FILES, Encoder
from models.endpoint import Endpoint
from models.errors import ModelError, UnusableModelError

if TYPE_CHECKING:
    import numpy as np

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TIMEOUT_SECONDS = 60
TEXTS_PER_REQUEST = 32  # the smallest default limit among common servers (text-embeddings-inference)


class Embedder(Embeddings):
    """LangChain embeddings of unit length, so that an inner product is a cosine."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """Differs whenever the vectors may, so that a stored index knows when it is stale."""

    @abstractmethod
    def _encode(self, texts: list[str]) -> Any:
        """A vector of any length for each text."""

    def vectors(self, texts: list[str]) -> "np.ndarray":
        """One float32 row for each text."""
        import numpy as np

        rows = np.asarray(self._encode(texts) if texts else np.empty((0, 0)), np.float32)
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.vectors(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class LocalEmbedder(Embedder):
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    @property
    def identity(self) -> str:
        return f"local:{self._encoder.identity}"

    @cached_property
    def _first_token_only(self) -> bool:
        if self._encoder.model == DEFAULT_MODEL:  # it has no pooling file, and looking would need the network
            return False
        return bool(self._encoder.settings("1_Pooling/config.json").get("pooling_mode_cls_token"))

    def _encode(self, texts: list[str]) -> Any:
        outputs = self._encoder.run(texts)
        return [tokens[0] if self._first_token_only else tokens.mean(axis=0) for tokens in outputs]


class EndpointEmbedder(Embedder):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    @property
    def identity(self) -> str:
        return f"openai:{self._endpoint.identity}"

    @cached_property
    def _client(self) -> Embeddings:
        from langchain_openai import OpenAIEmbeddings
        from openai import DefaultAsyncHttpxClient, DefaultHttpxClient
        from pydantic import SecretStr

        trust_env = not is_loopback(self._endpoint.base_url)
        address, query = split_query(self._endpoint.base_url)
        return OpenAIEmbeddings(
            model=self._endpoint.name,
            base_url=address,
            default_query=query,
            default_headers=key_header(self._endpoint.base_url, self._endpoint.api_key),
            api_key=SecretStr(self._endpoint.api_key or "none"),  # the client insists on one
            check_embedding_ctx_length=False,  # send text, not OpenAI's token ids
            chunk_size=TEXTS_PER_REQUEST,
            timeout=TIMEOUT_SECONDS,
            max_retries=2,
            openai_proxy=None,
            http_client=DefaultHttpxClient(trust_env=trust_env, verify=tls_context(trust_env)),
            http_async_client=DefaultAsyncHttpxClient(trust_env=trust_env, verify=tls_context(trust_env)),
        )

    def _encode(self, texts: list[str]) -> Any:
        """Errors are raised without their causes, since a server may echo the key."""
        import openai

        advice = "Check STOREDESK_EMBEDDINGS, OPENAI_BASE_URL and OPENAI_API_KEY."
        try:
            rows = self._client.embed_documents(texts)
        except openai.APIStatusError as error:
            kind = UnusableModelError if error.status_code in (401, 403, 404) else ModelError
            raise kind(f"The embeddings endpoint answered {error.status_code}. {advice}") from None
        except openai.APIConnectionError:
            raise UnusableModelError(f"The embeddings endpoint did not answer. {advice}") from None
        except (ValueError, TypeError, AttributeError, KeyError):
            raise ModelError(f"The embeddings endpoint's reply holds no vectors. {advice}") from None
        if len(rows) != len(texts):
            raise ModelError(f"The embeddings endpoint gave {len(rows)} vectors for {len(texts)} texts.")
        return rows


def load_embeddings(
    spec: str | None = None, base_url: str | None = None, api_key: str | None = None
) -> Embedder:
    """The model that STOREDESK_EMBEDDINGS names: nothing, `local:REPO_OR_PATH` or `openai:NAME`."""
    kind, _, name = (spec or f"local:{DEFAULT_MODEL}").strip().partition(":")
    if kind == "local" and name:
        return LocalEmbedder(Encoder(name, ONNX_FILES[:1]) if name == DEFAULT_MODEL else Encoder(name))
    if kind == "openai" and name:
        return EndpointEmbedder(Endpoint(name, base_url or OPENAI_URL, api_key))
    raise UnusableModelError(
        f"STOREDESK_EMBEDDINGS is {spec!r}. Use local:REPO_OR_PATH or openai:NAME, or leave it unset."
    )
