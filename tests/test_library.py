"""The index stays current, does no work twice, and mends itself. An endpoint shows what was embedded."""

import os
import subprocess
import sys
import threading

import pytest

from index.library import Library
from models.embeddings import load_embeddings
from models.errors import UnusableModelError
from tests import endpoint as scripted
from tests.command_line import MAIN, stopped_after
from tests.endpoint import Endpoint

RETURNS = "# Returns\n\nItems can be returned within 30 days. Refunds go to the card.\n"
SHIPPING = "# Shipping\n\nShipping costs $5.\n"


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture(autouse=True)
def documents(tmp_path):
    (tmp_path / "returns.md").write_text(RETURNS)
    (tmp_path / "shipping.md").write_text(SHIPPING)


@pytest.fixture
def search(storedesk, tmp_path, endpoint):
    def run(text, model="a"):
        env = endpoint.env | {"STOREDESK_EMBEDDINGS": f"openai:{model}"}
        return storedesk("search", text, "--shop", tmp_path, "--json", env=env).json["passages"]

    return run


def embedded(endpoint):
    """The documents' sentences that were sent since the last look."""
    texts = [text for request in endpoint.embedding_requests for text in request.body["input"]]
    endpoint.embedding_requests.clear()
    return [text for text in texts if text.startswith(("Returns:", "Shipping:"))]


def stored(home):
    return list(home.glob("shops/*/cache/index/*"))


def test_edits_and_deletions_are_seen_and_only_new_sentences_embedded(tmp_path, home, search, endpoint):
    running = Library(tmp_path, home / "server", load_embeddings("openai:a", endpoint.url))
    assert (
        "30 days" in running.search("return days")[0].text and "30 days" in search("return days")[0]["text"]
    )
    embedded(endpoint)
    before = (tmp_path / "returns.md").stat()
    (tmp_path / "returns.md").write_text(RETURNS.replace("30", "14"))
    os.utime(tmp_path / "returns.md", ns=(before.st_atime_ns, before.st_mtime_ns))  # as a sync tool may
    (tmp_path / "shipping.md").unlink()
    [passage] = search("return days")
    assert embedded(endpoint) == ["Returns: Items can be returned within 14 days."]
    assert "14 days" in passage["text"] and [p.text for p in running.search("return days")] == [
        passage["text"]
    ]
    assert not any(b"costs $5" in path.read_bytes() for path in stored(home))


def test_the_index_is_stored_privately_and_never_in_the_shop(tmp_path, home, search, endpoint):
    first = search("shipping cost")
    embedded(endpoint)
    assert search("shipping cost") == first
    assert embedded(endpoint) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["returns.md", "shipping.md"]
    assert {path.stat().st_mode & 0o777 for path in stored(home)} == {0o600}


def test_another_model_of_the_same_size_rebuilds(search, endpoint):
    search("cost", "a")
    embedded(endpoint)
    search("cost", "b")
    assert len(embedded(endpoint)) == 3


@pytest.mark.parametrize("change", [lambda vector: vector[::-1], lambda vector: vector[:32]])
def test_another_model_behind_the_same_name_rebuilds(search, endpoint, monkeypatch, change):
    search("cost")
    embedded(endpoint)
    original = scripted._vector
    monkeypatch.setattr(scripted, "_vector", lambda text: change(original(text)))
    assert search("shipping cost")[0]["source"] == "shipping.md > Shipping"
    assert len(embedded(endpoint)) == 3


def test_a_killed_build_resumes(tmp_path, search, endpoint, monkeypatch):
    reached, killed, original = threading.Event(), threading.Event(), scripted._vector

    def slow_on_shipping(text):
        if text.startswith("Shipping"):
            reached.set()
            killed.wait(120)
        return original(text)

    monkeypatch.setattr(scripted, "_vector", slow_on_shipping)
    os.environ.update(endpoint.env, STOREDESK_EMBEDDINGS="openai:a")
    with stopped_after([*MAIN, "search", "cost", "--shop", tmp_path], until=reached.is_set):
        embedded(endpoint)
    killed.set()
    search("cost")
    assert embedded(endpoint) == ["Shipping: Shipping costs $5."]


@pytest.mark.parametrize(
    ("question", "rule", "other"),
    [
        (
            "반품은 며칠 안에 가능한가요?",
            "상품 수령 후 14일 안에 반품이 가능합니다.",
            "배송비는 3,000원입니다.",
        ),
        ("多少天内可以退货？", "收到商品后14天内可以退货。", "每个包裹的运费为十元。"),
    ],
)
def test_korean_and_chinese_documents_answer_questions_in_their_language(
    tmp_path, storedesk, question, rule, other
):
    (tmp_path / "returns.md").write_text(other, encoding="utf-8")
    (tmp_path / "shipping.md").write_text(rule, encoding="utf-8")
    assert storedesk("search", question, "--shop", tmp_path, "--json").json["passages"][0]["text"] == rule


def test_a_large_index_is_searched_under_a_thread_limit(tmp_path):
    script = f"""
import faiss, numpy, pathlib
from index.dense import DenseIndex
from index.store import Store
from models.embeddings import Embedder

class Numbers(Embedder):
    identity = "numbers"
    def _encode(self, texts):
        return [[text == "7", 1] + [0] * 382 for text in texts]

faiss.omp_set_num_threads(2)
folder = pathlib.Path({str(tmp_path)!r})
index = DenseIndex({{"a": list(map(str, range(30_000)))}}, Numbers(), Store(folder, folder), None)
print(index.nearest(Numbers().vectors(["7"])[0], 1))"""
    limited = os.environ | {"OMP_THREAD_LIMIT": "1"}
    run = subprocess.run([sys.executable, "-c", script], env=limited, capture_output=True, timeout=120)
    assert run.stdout.split() == [b"[7]"]


def test_the_search_command_gives_passages_best_first(tmp_path, storedesk):
    passages = storedesk("search", "price of postage", "--shop", tmp_path, "--json").json["passages"]
    assert (passages[0]["source"], passages[0]["text"]) == ("shipping.md > Shipping", "Shipping costs $5.")


def test_a_wrong_embeddings_setting_names_itself(tmp_path, endpoint):
    with pytest.raises(UnusableModelError, match="STOREDESK_EMBEDDINGS"):
        load_embeddings("minilm")
    with pytest.raises(UnusableModelError, match=r"answered 404.*OPENAI_BASE_URL"):
        load_embeddings("openai:a", endpoint.url + "/wrong").embed_query("a")
    with pytest.raises(UnusableModelError, match="Name a model's folder"):
        load_embeddings(f"local:{tmp_path}").embed_query("a")
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(UnusableModelError, match="download it again"):
        load_embeddings(f"local:{tmp_path}").embed_query("a")


def test_local_vectors_have_unit_length_and_ignore_their_batch():
    embedder = load_embeddings()
    alone = embedder.vectors(["a short one"])[0]
    together = embedder.vectors(["long " * 1000, "a short one here", "a short one", ""])
    assert together[2] == pytest.approx(alone, abs=1e-5)
    assert (together**2).sum(axis=1) == pytest.approx([1] * 4)
