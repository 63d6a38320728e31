"""Embeddings trained to put a shop's question near the sentence that answers it, and near no other."""

import os
import re
from functools import cache
from pathlib import Path

from models.embeddings import LocalEmbedder
from models.encoder import SAFETENSORS_FILE, Encoder

MODEL = "sentence-transformers/all-mpnet-base-v2"
ADAPTER = Path(__file__).with_name("matcher.safetensors")
# As trained: a sentence's log odds of answering are SCALE * (cosine - ANSWERING).
SCALE, ANSWERING = 20, 0.35


class Matcher(LocalEmbedder):
    """English only. Nothing loads until the first call."""

    @staticmethod
    def reads(text: str) -> bool:
        """Whether the text is in the Latin alphabet, a name or two aside."""
        letters = re.findall(r"[^\W\d_]", text)
        foreign = sum("\u0250" <= letter < "\u1e00" or letter >= "\u3000" for letter in letters)
        return foreign <= len(letters) / 5

    def knows(self, word: str) -> bool:
        """Whether this lower-case word is among the 20,000 or so commonest in English."""
        return self._encoder.has_token(word)


@cache
def shared_matcher() -> Matcher:
    return Matcher(Encoder(MODEL, [SAFETENSORS_FILE], Path(os.environ.get("STOREDESK_MATCHER", ADAPTER))))
