"""Each command, as a process, on the sample shop and at ten times its size: `python -m bench.commands`."""

import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.settings import SAMPLE_SHOP
from bench.measure import STOREDESK, Cost, environment, median_cost, print_table, require, run, scratch
from bench.stand_in import MIXED, ORDER, POLICY, SQL, TABLE, instant_model
from data.generate.tables import write_tables
from tests.endpoint import Endpoint

SCALES, REPEATS = (1, 10), 3
COUNT = "How many orders were cancelled?"


@dataclass(frozen=True)
class Command:
    name: str
    arguments: Sequence[object]
    given: str = ""  # standard input
    embedded: bool = False  # with no model set, so on the reader
    after: Sequence[object] = ()  # the command that makes what this one shows
    naming_shop: Sequence[str] = ("--shop",)


def commands(files: Path) -> Iterator[Command]:
    line = {"id": "1", "kind": "order", "turns": [ORDER], "expect": {"texts": [["O001203"]]}}
    (files / "questions.jsonl").write_text(json.dumps(line))
    saved, report = ["ask", ORDER, "--thread", "t"], ["report", "Review the shop", "--thread", "r"]
    yield Command("`order`", ["order", "O001203"])
    yield Command("`query`", ["query", SQL])
    yield Command("`query --pandas`", ["query", "--pandas", "result = orders.groupby('status').size()"])
    yield Command("`query --export --chart`", ["query", SQL, "--export", "a.xlsx", "--chart", "a.png"])
    yield Command("`search`", ["search", POLICY])
    yield Command("`check`", ["check"])
    yield Command("`graph`", ["graph"])
    for kind, question in {"order": ORDER, "table": COUNT, "policy": POLICY}.items():
        yield Command(f"`ask`, {kind}, the reader", ["ask", question, "--json"], embedded=True)
    yield Command("`ask`, steps", ["ask", "/show cancelled_orders", "--json"], embedded=True)
    yield Command("`ask`, order", ["ask", ORDER])
    yield Command("`ask --thread`, three workers", ["ask", MIXED, "--thread", "s"])
    yield Command("`chat`, one turn", ["chat"], f"{ORDER}\n")
    yield Command("`batch`, 20 lines", ["batch"], f"{json.dumps({'question': TABLE})}\n" * 20)
    yield Command("`eval`, one question", ["eval", files / "questions.jsonl", "--no-cache"])
    yield Command("`report`", report[:2])
    yield Command("`threads`", ["threads"], after=saved)
    yield Command("`threads show`", ["threads", "show", "t"], after=saved)
    yield Command("`notes`", ["notes"])
    yield Command("`jobs`", ["jobs"], after=report)
    yield Command("`trust`", ["trust"], naming_shop=())
    yield Command("`mcp`, start and stop", ["mcp"])


def shop_of(scale: int, folder: Path) -> Path:
    shop = folder / f"shop-{scale}"
    shutil.copytree(SAMPLE_SHOP, shop)
    if scale > 1:
        write_tables(shop, scale)
    return shop


def cold_and_warm(command: Command, shop: Path, settings: dict[str, str], repeats: int) -> list[Cost]:
    """The first run has a new home, so it reads the tables and indexes the documents."""
    with scratch() as home:
        env = environment(home, **({} if command.embedded else settings))
        if command.after:
            run([*STOREDESK, *command.after, "--shop", shop], env)
        whole = [*STOREDESK, *command.arguments, *command.naming_shop, shop]
        cold, *warm = (run(whole, env, command.given) for _ in range(1 + repeats))
    require(not command.embedded or '"status": "answered"' in cold.output, f"{command.name} gave no answer")
    return [cold, median_cost(warm)]


def first_init(shop: Path) -> Cost:
    with scratch() as home, scratch() as copy:
        shutil.copytree(shop, copy, ignore=shutil.ignore_patterns("shop.toml"), dirs_exist_ok=True)
        return run([*STOREDESK, "init", copy], environment(home))


def compare_help(repeats: int) -> None:
    starts: dict[str, list[object]] = {
        "`import langchain_openai`": [sys.executable, "-c", "import langchain_openai"],
        "`storedesk --help`": [*STOREDESK, "--help"],
    }
    costs = defaultdict(list)
    with scratch() as home:
        for _ in range(1 + repeats):
            for name, command in starts.items():
                costs[name].append(run(command, environment(home)))
    medians = {name: median_cost(runs[1:]) for name, runs in costs.items()}
    theirs, _ = medians.values()
    print_table(
        ["Whole process", "Seconds", "CPU seconds", "Time, as a share"],
        ([name, c.seconds, c.cpu_seconds, c.seconds / theirs.seconds] for name, c in medians.items()),
    )


def _cells(costs: Sequence[Cost]) -> list[str]:
    return [f"{cost.seconds:.1f} ({cost.cpu_seconds:.1f})" for cost in costs]


def time_commands(scales: Sequence[int], repeats: int, only: Sequence[str] = ()) -> None:
    with scratch() as folder, Endpoint(instant_model) as endpoint:
        shops, rows = [shop_of(scale, folder) for scale in scales], []
        for command in commands(folder):
            if not only or command.arguments[0] in only:
                print(command.name, file=sys.stderr)
                costs = [c for shop in shops for c in cold_and_warm(command, shop, endpoint.env, repeats)]
                rows.append([command.name, *_cells(costs), round(costs[-1].megabytes)])
        if not only or "init" in only:
            inits = _cells([first_init(shop) for shop in shops])
            rows.append(["`init`", *(cell for cold in inits for cell in (cold, "")), ""])
    runs = [f"{scale}x {state}" for scale in scales for state in ("cold", "warm")]
    print_table(["Seconds (CPU seconds)", *runs, "Peak MB"], rows)


if __name__ == "__main__":
    wanted = sys.argv[1:]  # names of commands, or "help"
    if not wanted or "help" in wanted:
        compare_help(3 * REPEATS)
    if wanted != ["help"]:
        time_commands(SCALES, REPEATS, wanted)
