"""Threads and notes in a real PostgreSQL, and the messages for a cluster that is set up wrongly."""

import asyncio
import os
from datetime import timedelta

import pytest

from app.cluster import team_for
from app.settings import Settings
from graph.errors import ClusterError, ThreadBusyError
from graph.events import Answer
from tests.command_line import by_schema, make_shop, model, remembering, to_orders
from tests.postgres import free_port


@pytest.fixture
def mount(database, tmp_path):
    """`mount(place, name)` gives the options for a copy of a shop."""
    os.environ["STOREDESK_DATABASE"] = database

    def mounted(place="a", name=tmp_path.name):
        return "--shop", make_shop(tmp_path / place / "shop", {"shop.toml": f'name = "{name}"'})

    return mounted


@pytest.mark.cluster
def test_a_shop_has_the_same_threads_at_any_path_and_another_shop_has_none(storedesk, mount, home, postgres):
    here, there, stranger = mount("a"), mount("b"), mount("c", "Another shop")
    name = 'Zoë\'s "%s" thread'
    with model(by_schema(Plan=to_orders)) as endpoint:
        storedesk("ask", "Where is order 1001?", "--thread", name, *here)
        second = storedesk("ask", "And order 1002?\0", "--thread", name, "--json", *there).json
    assert second["turn"] == 2
    assert "Where is order 1001?" in endpoint.requests[-1].text
    [listed] = storedesk("threads", "--json", *here).json["threads"]
    assert listed == {
        "name": name,
        "turns": 2,
        "updated": second["asked_at"],
        "question": "Where is order 1001?",
        "unfinished": False,
    }
    assert storedesk("threads", "show", name, "--json", *here).json["turns"][1]["answer"] == second["answer"]
    assert "## Where is order 1001?" in storedesk("threads", "export", name, *there).stdout
    assert not list(home.rglob("*.sqlite"))

    assert storedesk("threads", "--json", *stranger).json == {"threads": []}
    assert "has no thread" in storedesk("threads", "delete", name, *stranger).stderr
    [(key,)] = postgres.execute("SELECT key FROM storedesk.threads WHERE name LIKE 'Zo%'")
    assert storedesk("threads", "delete", name, *there).code == 0
    assert "has no thread" in storedesk("threads", "show", name, *here).stderr
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        assert not postgres.execute(f"SELECT 1 FROM storedesk.{table} WHERE thread_id = '{key}'")


@pytest.mark.cluster
def test_a_waiting_plan_and_the_notes_are_shared_too(storedesk, mount):
    here, there = mount("a"), mount("b")
    with model(by_schema(Plan=remembering)) as endpoint:
        storedesk("ask", "Remember that we ship on Mondays", *here)
        storedesk("ask", "Where is order 1001?", "--thread", "t", "--review-plan", *there)
        assert "we ship on Mondays" in endpoint.requests[-1].user
        assert storedesk("threads", "--json", *here).json["threads"][0]["unfinished"]
        assert "shipped" in storedesk("threads", "resume", "t", "--approve", "--json", *here).json["answer"]
    assert "we ship on Mondays" in storedesk("notes", "forget", 1, *there).stdout
    assert storedesk("notes", "--json", *here).json == {"notes": []}


def with_two_teams(shop, use):
    async def main():
        first, second = (team_for(Settings.load(shop)) for _ in range(2))
        async with asyncio.timeout(60), first, second:
            await use(first.threads, second.threads)

    asyncio.run(main())


@pytest.mark.cluster
def test_a_held_thread_stays_held_past_its_lease(mount, monkeypatch):
    monkeypatch.setattr("app.cluster.threads.LEASE", timedelta(seconds=3))

    async def use(first, second):
        async with first.open("t"):
            await asyncio.sleep(4)
            with pytest.raises(ThreadBusyError):
                await second.delete("t")
        await second.delete("t")

    with_two_teams(mount()[1], use)


@pytest.mark.cluster
def test_a_turn_that_lost_its_thread_cannot_write_to_it(mount, postgres):
    async def use(first, second):
        async with first.open("t") as stalled:
            postgres.execute("UPDATE storedesk.threads SET held_until = now()")
            async with second.open("t") as successor:
                config = {
                    "configurable": {"thread_id": stalled.key, "checkpoint_ns": "", "checkpoint_id": "1"}
                }
                with pytest.raises(ClusterError, match="another process took"):
                    await stalled.checkpointer.aput_writes(config, [("plan", {})], "task")
                with pytest.raises(ClusterError, match="another process took"):
                    await stalled.file(Answer(status="answered", answer="Stale."))
                await successor.file(Answer(status="answered", answer="Fresh."))
        assert [answer.answer for answer in await first.answers("t")] == ["Fresh."]

    with_two_teams(mount()[1], use)


@pytest.mark.cluster
def test_processes_that_start_together_set_up_a_new_database_once(mount, database, postgres, storedesk):
    postgres.execute("CREATE DATABASE fresh")
    os.environ["STOREDESK_DATABASE"] = database.removesuffix("postgres") + "fresh"

    async def start():
        async with team_for(Settings.load(mount()[1])) as team:
            return await team.threads.summaries()

    async def together():
        return await asyncio.gather(*(start() for _ in range(4)))

    assert asyncio.run(together()) == [[]] * 4


@pytest.mark.cluster
def test_a_team_goes_on_after_its_connections_are_cut(mount, postgres):
    async def use(first, _):
        async with first.open("t") as held:
            postgres.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE application_name = 'storedesk'"
            )
            await held.file(Answer(status="answered", answer="Kept."))
        assert len(await first.answers("t")) == 1

    with_two_teams(mount()[1], use)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://shop:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://shop:hunter2@127.0.0.1:{closed}/postgres", "Check that it is running"),
        ("postgresql://shop:x@hunter2@127.0.0.1:{port}/postgres", "%40"),
        ("postgresql://shop:hunter2/x@127.0.0.1:{port}/postgres", "%2F"),
        ("postgresql://shop:hunter2%zz@127.0.0.1:{port}/postgres", "%25"),
        ("mysql://shop:hunter2@127.0.0.1:{port}/postgres", "not an address like"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(storedesk, mount, postgres, address, cause):
    settings = {"STOREDESK_DATABASE": address.format(port=postgres.port, closed=free_port())}
    run = storedesk("threads", *mount(), env=settings)
    assert run.code == 1
    assert cause in run.stderr
    assert "hunter2" not in run.stderr


@pytest.mark.cluster
def test_a_shop_without_a_name_is_refused(storedesk, mount, tmp_path):
    assert 'Add name = "My shop"' in storedesk("threads", "--shop", make_shop(tmp_path / "nameless")).stderr


@pytest.mark.cluster
def test_a_temporal_that_is_down_is_named(storedesk, mount, home):
    address = f"127.0.0.1:{free_port()}"
    os.environ["STOREDESK_TEMPORAL"] = address
    assert "Set STOREDESK_SHARED" in storedesk("worker", *mount()).stderr
    os.environ["STOREDESK_SHARED"] = str(home)
    assert f"Temporal at {address}" in storedesk("worker", *mount()).stderr


def test_missing_settings_and_a_missing_extra_are_named(storedesk, monkeypatch):
    nowhere = f"127.0.0.1:{free_port()}"
    assert "Set STOREDESK_TEMPORAL" in storedesk("worker").stderr
    assert "Set STOREDESK_DATABASE" in storedesk("worker", env={"STOREDESK_TEMPORAL": nowhere}).stderr
    monkeypatch.setattr("app.cluster.EXTRA", ["a_package_that_is_not_installed"])
    run = storedesk("threads", env={"STOREDESK_DATABASE": f"postgresql://{nowhere}/shop"})
    assert "pip install '.[cluster]'" in run.stderr
