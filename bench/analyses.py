"""Every measure and analysis on 2 million lines, by command and by server: `python -m bench.analyses`."""

import json
import sys

import httpx2

from bench.measure import STOREDESK, environment, print_table, require, run, scratch, seconds_of
from bench.shops import write_shop
from data.catalogue.measures import measures
from data.schema import Schema
from tests.cluster import Process, address_of

LINES = 2_000_000
STEPS = [
    "show sales by month",
    "show sales by product top 5",
    "show sales by customer top 5",
    "show units by country, product top 1 each",
    "show sales by category during last month vs previous",
    "show customers by cohort",
    'show sales where "Oak Mug" and "Japan"',
    "show count(customer) having orders >= 3",
    'list customer where with("Garden") and without("Bath")',
    "list product having units < 750",
    'share sales where "Kitchen"',
    "why sales during last month",
    "themes bad",
    "themes returns",
    "together",
    'together where "Kitchen"',
    "restock",
    "overview",
    "advise",
    'order "O00000123"',
    "describe",
]


def main(lines: int = LINES, steps: list[str] | None = None) -> None:
    steps = steps or [*(f"show {name}" for name in measures(Schema("", {}))), *STEPS]
    with scratch() as shop, scratch() as home:
        env = environment(home)
        write_shop(shop, lines)
        load = run([*STOREDESK, "query", "SELECT 1", "--shop", shop], env)
        print(f"{lines:,} lines load in {load.seconds:.1f} s, with {load.megabytes:.0f} MB\n")
        costs = {step: run([*STOREDESK, "ask", f"/{step}", "--json", "--shop", shop], env) for step in steps}
        for step, cost in costs.items():
            require(
                json.loads(cost.output.splitlines()[-1])["status"] == "answered", f"{step}: {cost.output}"
            )
        with (
            Process([*STOREDESK, "serve", "--port", 0, "--shop", shop], home / "log", env) as server,
            httpx2.Client(base_url=address_of(server), timeout=120, trust_env=False) as client,
        ):

            def ask(step: str) -> None:
                require(
                    client.post("/api/ask", json={"question": f"/{step}"}).json()["status"] == "answered",
                    step,
                )

            ask(steps[0])
            served = {step: seconds_of(ask, step) for step in steps}
    print_table(
        ["Steps", "Server, seconds", "`ask`, seconds", "CPU seconds", "Peak MB"],
        (
            [
                f"`{step}`",
                served[step],
                costs[step].seconds,
                costs[step].cpu_seconds,
                round(costs[step].megabytes),
            ]
            for step in sorted(steps, key=served.__getitem__, reverse=True)
        ),
    )


if __name__ == "__main__":
    main(steps=sys.argv[1:])
