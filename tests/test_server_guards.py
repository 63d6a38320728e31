"""Who may use the server, and how much."""

import re
import socket

import pytest

from app.server.limits import Limits
from tests.command_line import plan
from tests.crew import Stub
from tests.served import Gate, events_of

TOKEN = "a-long-secret"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize("options", [("--host", "0.0.0.0"), ("--host", ""), ("--allow-host", "desk.test")])
def test_other_machines_are_let_in_only_with_a_token(storedesk, options):
    run = storedesk("serve", *options)
    assert run.code == 1 and "STOREDESK_TOKEN" in run.stderr


def test_a_port_in_use_is_explained(storedesk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = storedesk("serve", "--port", taken.getsockname()[1])
    assert run.code == 1 and "Choose another --host or --port" in run.stderr


def test_every_data_route_needs_the_token(desk, serve):
    http = serve(desk().team, token=TOKEN).http
    paths = http.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "x", path)) for path in paths for method in paths[path]]
    assert len(routes) > 20
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
        let_in = [route for route in routes if http.request(*route, headers=headers).status_code != 401]
        assert let_in == [("get", "/health")]
    assert http.get("/api/threads", headers=BEARER).json() == []
    assert [http.get(path).status_code for path in ("/", "/page/main.js")] == [200, 200]
    assert http.get("/page/%2e%2e/guards.py").status_code == 404


def test_only_its_own_host_names_are_answered(desk, serve):
    def status(server, host):
        return server.http.get("/api/threads", headers=BEARER | {"Host": host}).status_code

    local, shared = serve(desk().team), serve(desk().team, token=TOKEN, hosts=["Desk.test"])
    hosts = ["localhost:80", "[::1]:80", "desk.test", "192.0.2.1", "other.test", "127.0.0.1.other.test", "["]
    assert [status(local, host) for host in hosts] == [200, 200, 403, 403, 403, 403, 403]
    assert [status(shared, host) for host in hosts] == [200, 200, 200, 200, 403, 403, 403]


def test_another_website_is_refused(desk, serve):
    shop = desk(plan(("orders", "a")))
    server, body = serve(shop.team), {"question": "Hi"}
    origins = [{"Origin": origin} for origin in ("https://other.test", "null", "http://127.0.0.1:1")]
    for headers in (*origins, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        for method in ("POST", "OPTIONS"):
            response = server.http.request(method, "/api/ask", json=body, headers=headers)
            assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
    assert not shop.endpoint.requests
    assert server.http.post("/api/ask", json=body, headers={"Origin": server.url}).status_code == 200


def test_a_large_or_stalled_body_is_refused(desk, serve):
    server = serve(desk().team, limits=Limits(body_seconds=1))
    large = b" " * (Limits.body_bytes + 1)
    assert server.http.post("/api/ask", content=large).status_code == 413
    assert server.http.post("/api/ask", content=iter([large])).status_code == 413  # with no stated length
    with socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /api/ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_a_bad_request_names_its_fault(desk, serve):
    server = serve(desk().team)
    faults = {
        "4000": {"question": "x" * 4001},
        "question": {"question": "  "},
        "planner": {"mode": "boss"},
        "no worker": {"worker": "nobody", "stream": True},
        "needs a thread": {"review_plan": True},
        "thraed": {"thraed": "t"},
    }
    for words, body in faults.items():
        response = server.ask(**body)
        assert response.status_code == 422 and words in response.json()["error"]["message"]
    for content in (b"{", b"\xff", b'{"question": "\\ud800"}', b"[" * 100_000):
        response = server.http.post("/api/ask", content=content, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422) and response.json()["error"]["message"]
    as_a_form = server.http.post("/api/ask", content=b'{"question": "Hi"}')
    assert "Content-Type" in as_a_form.json()["error"]["message"]


@pytest.mark.parametrize("queue", [{"waiting": 0}, {"waiting_seconds": 0.1}])
def test_a_full_queue_refuses_and_then_recovers(desk, serve, queue):
    gate = Gate()
    shop = desk(lambda _: plan(("orders", "a")), workers={"orders": Stub(gate)})
    server = serve(shop.team, limits=Limits(turns=1, **queue))
    with server.streaming() as first:
        refused = server.ask(stream=True)
        assert refused.status_code == 429 and refused.headers["retry-after"]
        gate.opened = True
        assert list(events_of(first))[-1]["type"] == "finished"
    assert server.ask().status_code == 200


def test_an_unexpected_error_shows_nothing_of_itself(desk, serve, monkeypatch, caplog):
    monkeypatch.setattr("app.server.shop_routes.check_up", lambda *_: {}["private detail"])
    response = serve(desk().team).http.get("/api/check")
    assert response.status_code == 500 and "private detail" not in response.text
    assert "private detail" in caplog.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
