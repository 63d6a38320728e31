"""The benchmarks still run, and count rightly. Nothing here depends on how long anything takes."""

import asyncio
from dataclasses import replace

import pytest

from bench import analyses, big_table, commands, growth, index_update, long_thread
from bench.race.laps import entered, storedesk
from bench.race.meter import Charge, Meter, Prices, longest_chain
from bench.race.questions import KINDS, QUESTIONS
from tests.endpoint import Request, Say

FREE = Prices(0, 0, 0)
ONE_OF_EACH = [next(question for question in QUESTIONS if question.kind == kind) for kind in KINDS]


def laps_of(build, home, questions=ONE_OF_EACH):
    async def run():
        async with entered(build, home, FREE) as lap:
            return [await lap(question) for question in questions]

    return asyncio.run(run())


def test_storedesk_keeps_to_its_rounds(home):
    order, table, policy, four_tasks = (lap.rounds for lap in laps_of(storedesk, home))
    assert (order, table, four_tasks) == (1, 1, 1)
    assert policy <= 2  # an unsure search takes a second round, and near that line, CPUs differ


def test_an_answer_without_its_fact_voids_the_race(home):
    question = ONE_OF_EACH[0]
    impossible = replace(question, jobs=(replace(question.jobs[0], fact="1999-01-01"),))
    with pytest.raises(SystemExit, match="should give 1999-01-01"):
        laps_of(storedesk, home, [impossible])


def test_each_peer_finds_all_four_facts(home):
    pytest.importorskip("deepagents", reason="the peers group is not installed")
    from bench.race.peers import PEERS

    calls = [len(laps_of(build, home, ONE_OF_EACH[-1:])[0].charges) for build in PEERS.values()]
    assert calls == [2, 10, 10, 10, 10]


def test_the_meter_charges_for_tools_and_only_once_for_a_prefix():
    meter = Meter(lambda _: Say("x" * 40), FREE)
    for question in ("a" * 400, "b" * 400):
        meter(Request("", {}, {"tools": ["t" * 4000], "messages": [{"role": "user", "content": question}]}))
    first, second = meter.charges
    assert first.uncached_tokens == first.prompt_tokens == second.prompt_tokens > 1100
    assert (second.uncached_tokens, second.output_tokens) == (101, 11)


def test_calls_that_overlap_are_one_round():
    charges = [Charge("", 0, 0, *span) for span in [(0, 1), (1.1, 2), (1.2, 3), (3.1, 4)]]
    assert longest_chain(charges, lambda _: 1) == 3


@pytest.mark.parametrize(
    ("benchmark", "row"),
    [
        (lambda: big_table.main(rows=500, repeats=1, lookups=2), "| pandas mask |"),
        (lambda: index_update.main(documents=1), "| 20 passages |"),
        (lambda: asyncio.run(long_thread.main(marks=[2], samples=1)), "| 2 |"),
        (lambda: commands.time_commands([1], 1, ["order"]), "| `order` |"),
        (lambda: analyses.main(4000, ["show margin"]), "| `show margin` |"),
        (lambda: growth.main({growth.tables: 1}), "| 1 to 10 tables, later |"),
    ],
    ids=["big table", "index", "long thread", "commands", "analyses", "growth"],
)
def test_a_small_run_prints_its_table(benchmark, row, capsys):
    benchmark()
    assert row in capsys.readouterr().out
