"""A real server on loopback, in a thread, around a test's team."""

import asyncio
import json
import ssl
import threading
from concurrent.futures import Future

import httpx
import pytest

from app.server.application import create_app
from app.server.listening import address_of, listen, server_for
from app.settings import SAMPLE_SHOP, Settings
from app.team import Team
from tests.command_line import make_shop
from tests.endpoint import KEY, Endpoint

NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # they are slow to read, and plain HTTP needs none


class Served:
    """`open_team` gives an async context manager of a Team, as `Desk.team` does."""

    def __init__(self, open_team, token=None, **options):
        listener, started = listen("127.0.0.1", 0), Future()
        self.url = address_of(listener)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=NO_CERTIFICATES)

        async def serve():
            async with open_team() as team:
                team.settings = Settings(**team.settings.model_dump() | {"token": token})
                server = server_for(create_app(team, **options))
                started.set_result(server)
                await server.serve([listener])

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        self._thread.start()
        self._server = started.result(120)

    def ask(self, question="What happened?", **body):
        return self.http.post("/api/ask", json={"question": question} | body)

    def streaming(self, question="What happened?", **body):
        return self.http.stream("POST", "/api/ask", json={"question": question, "stream": True} | body)

    def close(self):
        self.http.close()
        self._server.should_exit = True
        self._thread.join(30)


class Gate:
    """A worker's result that waits until the test opens it."""

    def __init__(self, result="Found it."):
        self.result, self.opened, self.waiting, self.stopped = result, False, 0, 0

    async def __call__(self, brief):
        self.waiting += 1
        try:
            while not self.opened:
                await asyncio.sleep(0.02)
        except asyncio.CancelledError:
            self.stopped += 1
            raise
        return self.result(brief) if callable(self.result) else self.result


def team_on(endpoint, home, **settings):
    """Opens a team with the real workers, whose chat and embedding models are scripted."""
    scripted = {"model": "openai:scripted", "embeddings": "openai:scripted", "openai_api_key": KEY}
    return lambda: Team(Settings(home=home, openai_base_url=endpoint.url, **scripted | settings))


def events_of(response):
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


@pytest.fixture
def serve():
    """`serve(desk.team, token=...)`."""
    opened = []

    def start(open_team, **options):
        opened.append(Served(open_team, **options))
        return opened[-1]

    yield start
    for server in opened:
        server.close()


@pytest.fixture
def sample(serve, home, preload):
    """A server of the sample shop, with the real workers."""
    preload(SAMPLE_SHOP)
    with Endpoint(lambda _: "OK") as endpoint:
        yield serve(team_on(endpoint, home))


MUGS = {
    "orders.csv": """\
order_id,order_date,status,customer,country,product,quantity,unit_price
1,2026-01-05,shipped,Ann Lee,Japan,Mug,2,10.00
2,2026-01-20,cancelled,Bo Kim,Spain,Mug,5,10.00
3,2026-01-25,shipped,Cy Diaz,Spain,Teapot,1,30.50
4,2026-03-02,shipped,Ann Lee,Japan,Teapot,2,30.50
5,2026-03-31,shipped,Bo Kim,Spain,Mug,1,10.00
""",
    "stock.csv": "product,stock\nMug,4\nTeapot,40\n",
    "shop.toml": 'today = 2026-04-02\ncurrency = "USD"\n',
    "returns.md": "# Policy\n\n## Returns\n\nItems can be returned within 30 days of delivery.\n",
}


@pytest.fixture
def mugs(serve, home, tmp_path):
    """A server of a shop that can be added up by eye. Its model answers nothing, so ask in steps."""
    folder = make_shop(tmp_path / "mugs", MUGS)
    with Endpoint(lambda _: "OK") as endpoint:
        server = serve(team_on(endpoint, home, shop=folder))
        server.folder, server.endpoint = folder, endpoint
        yield server
