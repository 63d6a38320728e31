"""The manual is true: its links lead somewhere, and its examples run. The recipes have their own file."""

import json
import os
import re
import shlex
import shutil
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from app.cli import cli
from app.cluster import jobs_for
from app.settings import SAMPLE_SHOP, Settings
from app.team import Team
from tests.command_line import ROOT, make_shop, model
from tests.served import events_of
from tests.waiting import wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)

# A command that ends by itself, and needs no setting.
EXAMPLE = re.compile(r"^(?:echo '(.*)' \| )?storedesk (?!serve|worker|mcp|chat|eval)(.*)", re.MULTILINE)


def blocks(page, language):
    tokens = MarkdownIt().parse((ROOT / "docs" / page).read_text())
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def examples(page):
    return EXAMPLE.findall("".join(blocks(page, "sh")))


def links(page):
    parts = (part for token in MarkdownIt().parse(page.read_text()) for part in token.children or ())
    targets = (part.attrs.get("href") or part.attrs.get("src") for part in parts)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(group):
    for name, command in getattr(group, "commands", {}).items():
        yield name, command
        yield from commands(command)


@pytest.fixture
def endpoint():
    """The examples are read by the default model, as a user's are. Only the embeddings are scripted."""
    with model() as endpoint:
        del os.environ["STOREDESK_MODEL"]
        yield endpoint


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_source_file_that_is_named_exists():
    named = re.findall(r"`((?:app|graph|workers|tools|index|data|models|tests|bench)/[\w./-]*)`", MANUAL)
    assert named and [path for path in named if not (ROOT / path).exists()] == []


def test_every_command_and_option_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    for name, command in commands(get_command(cli)):
        assert re.search(rf"[`\[]{name}\b", page), name
        for parameter in command.params:
            spellings = [option for option in parameter.opts + parameter.secondary_opts if option[:2] == "--"]
            assert not spellings or any(option in MANUAL for option in spellings), spellings


@pytest.mark.parametrize("page", [page.name for page in PAGES[1:] if examples(page.name)])
def test_the_commands_of_a_page_run_in_order(storedesk, endpoint, preload, page):
    preload(SAMPLE_SHOP)
    shutil.copytree(SAMPLE_SHOP, "my-shop", ignore=shutil.ignore_patterns("shop.toml"))
    for typed, command in examples(page):
        run = storedesk(*shlex.split(command, comments=True), input=typed)
        if "--pandas" in command and "where it can be confined" in run.stderr:
            continue
        assert run.code == 0, (command, run.stderr)
        assert run.stdout and "(failed)" not in run.stderr, command
        # Without a shop.toml, "last month" counts from the clock, and may hold no orders.
        assert "my-shop" in command or not re.search(r"\(empty\)|declined", run.stderr + run.stdout), command

    jobs = jobs_for(Settings.load())
    wait_until(lambda: all(job.status not in ("queued", "running") for job in jobs.list()))
    assert all(job.status == "done" for job in jobs.list())


def test_the_question_of_the_eval_example_is_answered(storedesk, endpoint):
    Path("questions.jsonl").write_text(blocks("commands.md", "json")[-1])
    assert storedesk("eval", "questions.jsonl", "--json").json["total"]["right"] == 1


def test_the_shop_toml_example_loads_and_its_fields_compute(storedesk, endpoint, tmp_path):
    files = {
        "shop.toml": blocks("shop-toml.md", "toml")[0],
        "orders.csv": "order_id,order_date,status,carrier\n1,03/06/2024,paid,7\n2,04/05/2024,cancelled,7\n",
        "order_items.csv": "order_id,quantity,unit_price\n1,2,5.00\n2,1,9.00\n",
        "shippers.csv": "id,name\n7,Northpost\n",
        "returns.md": "# Return window\n\nReturn goods within 30 days.\n",
    }
    shop = make_shop(tmp_path / "shop", files)
    sql = "SELECT shippers.name, StillReturnable, sum(Revenue) FROM shop ORDER BY 2"

    rows = storedesk("query", sql, "--shop", shop, "--json").json["rows"]
    assert rows == [["Northpost", False, None], ["Northpost", True, 10]]
    assert storedesk("check", "--shop", shop, "--json").json["warnings"] == []


def test_the_api_examples_are_answered(serve, endpoint, capsys):
    server = serve(lambda: Team(Settings.load()))
    path, body = re.search(r":8000(\S+).*-d '(.*)'", blocks("api.md", "sh")[0], re.DOTALL).groups()
    *_, finished = events_of(server.http.post(path, json=json.loads(body)))
    assert finished["answer"]["status"] == "answered"

    exec(blocks("api.md", "python")[0].replace("http://127.0.0.1:8000", server.url), {})
    assert "Sources:" in capsys.readouterr().out


def test_a_question_makes_the_hops_that_the_walk_lists(storedesk):
    page = (ROOT / "docs" / "how-it-works.md").read_text()
    hops = [(str(ROOT / file), name) for file, name in re.findall(r"\| `(\S+\.py)` \| `(\S+)` \|", page)]
    assert f"It makes {len(hops)} hops" in page
    ask = partial(storedesk, "ask", '/show units by product where "japan" during last month top few')
    assert "Japan" in ask().stdout  # once unwatched, since watching imports is slow

    def watch(frame, event, _):
        if event == "call" and hops[:1] == [(frame.f_code.co_filename, frame.f_code.co_qualname)]:
            hops.pop(0)

    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        ask()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert hops == []
