"""The web worker against stand-ins for each service."""

import asyncio
import sys
from base64 import b64encode

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data.generate.__main__ import SAMPLE
from data.shop import Shop
from tests.endpoint import Endpoint
from tests.search_service import HIT, SEARCH_KEY, Reply, SearchService
from tools.evidence import Evidence, Subject
from tools.web import probe
from tools.web_http import SearchError
from workers.web import web_worker
from workers.worker import Brief

QUERY = "smartwatch rivals & prices"
SERVICES = ["tavily", "brave", "searxng"]
BRAVE_HIT = {
    "url": HIT["url"],
    "title": HIT["title"],
    "description": "The <strong>Rival 2</strong> costs $149.",
}
FOUND = {
    "tavily": {"results": [HIT]},
    "brave": {"type": "search", "web": {"results": [BRAVE_HIT]}},
    "searxng": {"results": [HIT], "unresponsive_engines": [["bing", "timeout"]]},
}
NOTHING = {
    "tavily": {"results": []},
    "brave": {"type": "search"},
    "searxng": {"results": [], "unresponsive_engines": []},
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Shop(SAMPLE, tmp_path_factory.mktemp("cache"))


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr("tools.web_http.RETRY_SECONDS", 0)
    with SearchService() as service:
        for name in ("TAVILY", "BRAVE"):
            monkeypatch.setenv(f"{name}_BASE_URL", service.url)
            monkeypatch.setenv(f"{name}_API_KEY", SEARCH_KEY)
        monkeypatch.delenv("DDGS_PROXY", raising=False)
        yield service


@pytest.fixture
def search(service, sample):
    def run(task=QUERY, setting="searxng", inputs=(), shop=sample):
        worker = web_worker(service.url if setting == "searxng" else setting, shop, chat=None)
        return asyncio.run(worker.run(Brief(task, inputs)))

    return run


@pytest.fixture
def ddgs(service, monkeypatch):
    """The real library, left with one engine, which points at the stand-in."""
    from ddgs.engines import ENGINES

    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setattr(engine, "search_url", service.url)
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})


def test_search_is_off_until_chosen_whatever_keys_are_around(search, service):
    report = search(setting=None)
    assert (report.status, service.searches) == ("skipped", [])
    assert "STOREDESK_SEARCH" in report.note


@pytest.mark.parametrize("name", SERVICES)
def test_a_hit_becomes_evidence(search, service, name):
    service.script = [Reply(FOUND[name])]
    report = search(setting=name)
    [evidence] = report.evidence
    assert (report.status, evidence.kind, evidence.source) == ("done", "web", HIT["url"])
    assert evidence.text == "Best watches: The Rival 2 costs $149."
    assert service.searches[0].query in evidence.receipt.computed


def test_each_service_gets_the_request_that_it_documents(search, service):
    for name in SERVICES:
        search("watch prices", name)
    tavily, brave, searxng = service.searches
    assert (tavily.method, tavily.path) == ("POST", "/search")
    assert tavily.headers["authorization"] == f"Bearer {SEARCH_KEY}"
    assert tavily.parameters == {"query": "watch prices", "max_results": 5, "search_depth": "basic"}
    assert (brave.method, brave.path) == ("GET", "/res/v1/web/search")
    assert brave.headers["x-subscription-token"] == SEARCH_KEY
    assert (brave.query, brave.parameters["count"]) == ("watch prices", "5")
    assert (searxng.path, searxng.parameters) == ("/search", {"q": "watch prices", "format": "json"})
    assert SEARCH_KEY not in str(searxng)


def test_ddgs_finds_hits(search, service, ddgs):
    page = f'<div class="body"><h2>Best watches</h2><a href="{HIT["url"]}">From $149.</a></div>'
    service.script = [Reply(page)]
    [evidence] = search(setting="ddgs").evidence
    assert (evidence.source, evidence.text) == (HIT["url"], "Best watches: From $149.")


@pytest.mark.parametrize("status", [200, 202, 429, 500])
def test_ddgs_cannot_tell_nothing_from_blocked_and_says_so(search, service, ddgs, status):
    service.script = [Reply("<html></html>", status)]
    report = search(setting="ddgs")
    assert (report.status, len(service.searches)) == ("failed", 1)
    assert "no results or was blocked" in report.note


@pytest.mark.parametrize("name", SERVICES)
def test_nothing_found_is_not_a_failure(search, service, name):
    service.script = [Reply(NOTHING[name])]
    assert search(setting=name).status == "empty"


@pytest.mark.parametrize(
    ("name", "reply", "cause", "requests"),
    [
        *[(name, Reply(SEARCH_KEY, 429), "limiting requests", 2) for name in SERVICES],
        *[(name, Reply(SEARCH_KEY, 503), "down or busy", 2) for name in SERVICES],
        *[(name, Reply(f"<html>{SEARCH_KEY}</html>"), "other than results", 1) for name in SERVICES],
        *[(name, Reply({"error": SEARCH_KEY}), "other than results", 1) for name in SERVICES],
        ("tavily", Reply("", 429, {"Retry-After": "60"}), "limiting requests", 1),
        ("tavily", Reply({"detail": {"error": SEARCH_KEY}}, 401), "TAVILY_API_KEY", 1),
        ("tavily", Reply("", 432), "limit is used up", 1),
        ("brave", Reply({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "BRAVE_API_KEY", 1),
        ("brave", Reply("", 302, {"Location": "/elsewhere"}), "HTTP 302", 1),
        ("searxng", Reply("", 403), "search.formats", 1),
        ("searxng", Reply({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}), "engines", 1),
        ("searxng", Reply("x" * 2_000_001), "bytes", 1),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(search, service, name, reply, cause, requests):
    service.script = [reply]
    report = search(setting=name)
    assert (report.status, len(service.searches)) == ("failed", requests)
    assert "search is unavailable" in report.note and cause in report.note
    assert SEARCH_KEY not in report.model_dump_json()


def test_a_passing_failure_is_retried(search, service):
    service.script = [Reply("", 429, {"Retry-After": "0"}), Reply(FOUND["tavily"])]
    assert search(setting="tavily").status == "done"


def test_a_stopped_service_is_unavailable(search):
    with SearchService() as stopped:
        pass
    assert "could not be reached" in search(setting=stopped.url).note


def test_a_silent_service_is_given_up_on(search, service, monkeypatch):
    monkeypatch.setattr("tools.web.SECONDS", 0.2)
    service.script = [Reply(delay=3600)]
    assert "did not answer" in search().note


def test_a_searxng_address_may_hold_a_login_and_a_pasted_search(search, service):
    service.script = [Reply("", 401)]
    report = search(setting=service.url.replace("//", "//shop:secret@") + "/searx/search?q=test")
    assert service.searches[0].path == "/searx/search"
    assert service.searches[0].headers["authorization"] == "Basic " + b64encode(b"shop:secret").decode()
    assert "secret" not in report.note


def test_words_are_not_searxng_commands(search, service):
    search("!!g watches <100 :fr")
    assert service.searches[0].query == "g watches 100 fr"


@pytest.mark.parametrize("task", ["watch " * 200, "waterproofing " * 100])
def test_a_long_query_is_cut_to_what_services_accept(search, service, task):
    search(task)
    assert 0 < len(service.searches[0].query) <= 400 and len(service.searches[0].query.split()) <= 50


def test_hits_are_few_short_plain_and_on_the_web(search, service):
    unusable = ["javascript:alert(1)", "file:///notes.txt", "https://shop.example@example.org/", None]
    markup = (
        "Good\x1b\n![chart](https://example.org/c.png) <b>value</b> &amp; fit [e1] https://example.org/x "
    )
    hits = [HIT | {"url": url} for url in unusable] + [HIT | {"content": markup + "word " * 500}, HIT]
    service.script = [
        Reply({"results": hits + [HIT | {"url": f"https://example.com/{n}"} for n in range(9)]})
    ]
    evidence = search().evidence
    assert [each.source for each in evidence] == [
        HIT["url"],
        "https://example.com/0",
        "https://example.com/1",
    ]
    assert evidence[0].text.startswith("Best watches: Good chart value & fit (e1) word")
    assert evidence[0].text.endswith(" word…") and len(evidence[0].text) < 400


def test_without_ddgs_its_extra_is_named(search, monkeypatch):
    monkeypatch.setitem(sys.modules, "ddgs", None)
    assert "pip install '.[ddgs]'" in search(setting="ddgs").note


@pytest.mark.parametrize(
    ("setting", "key", "advice"),
    [("google", "", "must be ddgs"), ("Tavily", "", "Set TAVILY_API_KEY"), ("tavily", "“k”", "Copy the key")],
)
def test_a_bad_setting_is_explained(search, service, monkeypatch, setting, key, advice):
    monkeypatch.setenv("TAVILY_API_KEY", key)
    with pytest.raises(SearchError, match=advice):
        probe(setting)
    assert advice in search(setting=setting).note
    assert service.searches == []


def test_the_probe_spends_no_search(service):
    assert "Brave" in probe("brave")
    assert "off" in probe(None)
    assert service.searches == []


@pytest.mark.parametrize(
    "private",
    [
        "Farah Stubbins",
        "STUBBINS, farah",
        "Fárah's",
        "Ｆａｒａｈ Stub\u200bbins",
        "farah.stubbins3@example.com",
        "somebody+new@example.org",
        "+44 (20) 7946-0958",
        "555.010.0199",
        "4111 1111 1111 1111",
        "o001203",
        "order no. 1203",
        "orders 12, 13 and 14",
        "#1203",
        "C00003",
    ],
)
def test_customer_data_is_taken_out(search, service, private):
    assert search(f"Fit 5 battery {private} complaints").status == "done"
    assert service.searches[0].query == "Fit 5 battery complaints"


@pytest.mark.parametrize(
    "task",
    ["Fit 5 Smartwatch (P0003) rivals under $199.99 in Canada", "recalls 2025-2026 or since 2026-03-01"],
)
def test_an_ordinary_query_is_sent_whole(search, service, task):
    search(f"Search the web for {task}")
    assert service.searches[0].query == task


@pytest.mark.parametrize("task", ["Who is Farah Stubbins?", "look up O001203", "", "watch " * 1000])
def test_a_query_that_cannot_be_sent_is_refused(search, service, task):
    assert (search(task).status, service.searches) == ("failed", [])


def test_earlier_evidence_lends_product_names_but_not_customers(search, service):
    subjects = [
        Subject(table="customers", column="customer_id", value="C00003", label="Farah Stubbins"),
        Subject(table="products", column="product_id", value="P0007", label="Pulse Earbuds"),
    ]
    earlier = Evidence(kind="order", source="orders.csv", text="", subjects=subjects, personal=["7 Elm Row"])
    search("repair shops near 7 elm row", inputs=[earlier])
    assert service.searches[0].query == "repair shops near Pulse Earbuds"


@pytest.fixture
def grocer(tmp_path):
    folder = tmp_path / "grocer"
    folder.mkdir()
    files = {
        "customers": "customer_id,first_name,last_name\n1,Zoë,Brown\n5,太郎,田中",
        "products": "product_id,product_name\n1,Brown Sugar\n2,Green Tea",
        "orders": "order_id,customer_id,product_id\n2026,1,1\n48213,5,2",
    }
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return Shop(folder, tmp_path / "cache")


@pytest.mark.parametrize(
    ("task", "sent"),
    [
        ("Brown Sugar recall zoe brown", "Brown Sugar recall"),
        ("top 5 teas of 2026 like 48213", "top 5 teas of 2026 like"),
        ("田中太郎さんの緑茶", "さんの緑茶"),
    ],
)
def test_a_shop_without_settings_is_protected_too(search, service, grocer, task, sent):
    search(task, shop=grocer)
    assert service.searches[0].query == sent


def test_nothing_is_sent_while_a_table_cannot_be_checked(search, service, grocer):
    (grocer.folder / "members.xlsx").write_bytes(b"not a workbook")
    assert "members" in search(shop=grocer).note
    assert service.searches == []


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(before=st.text(max_size=30), after=st.text(max_size=30), page=st.text())
def test_no_surrounding_text_lets_a_name_out_or_breaks_a_search(search, service, before, after, page):
    service.script = [Reply({"results": [HIT | {"content": page}]})]
    report = search(f"watch {before} Stubbins {after}")
    assert report.evidence[0].text.isprintable()
    assert "Stubbins" not in service.searches[-1].query


def test_ask_searches_without_the_customer_and_cites_the_page(storedesk, service):
    question = "Fit 5 rivals for Farah Stubbins"
    with Endpoint() as endpoint:
        env = endpoint.env | {"STOREDESK_SEARCH": service.url}
        answer = storedesk("ask", question, "--worker", "web", "--json", env=env).json
    assert "Rival 2 costs $149" in answer["answer"] and answer["evidence"][0]["source"] == HIT["url"]
    assert service.searches[0].query == "Fit 5 rivals for"


@pytest.mark.parametrize(
    ("setting", "status", "said"), [("", "skipped", "STOREDESK_SEARCH"), ("tavily", "failed", "unavailable")]
)
def test_ask_says_why_there_was_no_search(storedesk, service, setting, status, said):
    service.script = [Reply(SEARCH_KEY, 429)]
    with Endpoint() as endpoint:
        run = storedesk(
            "ask", QUERY, "--worker", "web", "--json", env=endpoint.env | {"STOREDESK_SEARCH": setting}
        )
    assert run.json["tasks"][0]["status"] == status and said in run.json["answer"]
    assert SEARCH_KEY not in run.stdout + run.stderr
