"""`query` and order lookup on 5 million rows, beside pandas: `python -m bench.big_table`."""

import json
import math
import random
import statistics
import sys
import time
from pathlib import Path

import duckdb
from filelock import FileLock

from bench.measure import (
    STOREDESK,
    Cost,
    environment,
    median_cost,
    print_table,
    require,
    run,
    scratch,
    seconds_of,
)
from tests.waiting import wait_until

ROWS, REPEATS, LOOKUPS = 5_000_000, 5, 50

MAKE = """
COPY (SELECT
    printf('O%08d', n) AS order_id,
    printf('C%06d', hash(n, 1) % 200000) AS customer_id,
    DATE '2022-01-01' + (hash(n, 2) % 1800)::INTEGER AS order_date,
    ['delivered', 'shipped', 'processing', 'cancelled'][1 + (hash(n, 3) % 4)::INTEGER] AS status,
    ['Canada', 'France', 'Germany', 'Japan', 'Mexico', 'Spain'][1 + (hash(n, 4) % 6)::INTEGER] AS country,
    1 + hash(n, 5) % 9 AS quantity,
    ((100 + hash(n, 6) % 50000) / 100)::DECIMAL(8, 2) AS total
FROM range($rows) AS numbers(n)) TO $path (FORMAT csv)
"""
SQL = "SELECT country, sum(total) FROM orders GROUP BY 1"
FIRST = "`query`, first run"
PANDAS = """
import sys, pandas
print(pandas.read_csv(sys.argv[1]).groupby("country")["total"].sum().to_json())
"""


def wait_for_cache(home: Path) -> None:
    """A first run leaves a process that writes it, which would slow whatever is timed next."""
    wait_until(lambda: list(home.glob("shops/*/cache/tables/*/*.duckdb")))
    with FileLock(next(home.glob("shops/*/cache/tables/*/lock"))):
        time.sleep(0.1)


def compare_queries(shop: Path, homes: Path, repeats: int) -> None:
    """Whole processes, in turn. Each first run has a new home, and so no cache."""
    ours = [*STOREDESK, "query", SQL, "--json", "--shop", shop]
    commands = {
        "pandas `read_csv` and `groupby`": [sys.executable, "-c", PANDAS, shop / "orders.csv"],
        FIRST: ours,
        "`query`, later runs": ours,
    }
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    waits = []
    for repeat in range(repeats):
        for name, command in commands.items():
            costs[name].append(run(command, environment(homes / str(repeat))))
            if name == FIRST:
                waits.append(seconds_of(wait_for_cache, homes / str(repeat)))
    medians = {name: median_cost(runs) for name, runs in costs.items()}
    theirs, *others = medians.values()
    for cost in others:
        sums = dict(json.loads(cost.output.splitlines()[-1])["rows"])
        expected = json.loads(theirs.output)
        require(all(math.isclose(sums[key], expected[key]) for key in expected), "the sums differ")
    print_table(
        ["Whole process", "Seconds", "CPU seconds", "Peak MB", "Time, as a share", "Memory, as a share"],
        (
            [
                name,
                c.seconds,
                c.cpu_seconds,
                c.megabytes,
                c.seconds / theirs.seconds,
                c.megabytes / theirs.megabytes,
            ]
            for name, c in medians.items()
        ),
    )
    print(f"The cache was written {statistics.median(waits):.1f} s after the first run.\n")


def compare_lookups(shop_folder: Path, home: Path, rows: int, lookups: int) -> None:
    # Only now: a child's peak memory is never reported as less than its parent's.
    import pandas

    from app.settings import Settings
    from app.team import Team
    from tools.orders.record import look_up_order

    shop = Team(Settings(shop=shop_folder, home=home)).shop
    frame = pandas.read_csv(shop_folder / "orders.csv")
    ways = {
        "pandas mask": lambda id_: frame[frame["order_id"] == id_].iloc[0]["order_id"],
        "Storedesk": lambda id_: (order := look_up_order(shop, id_)) and order.id,
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for number in random.Random(0).sample(range(rows), lookups):
        for name, way in ways.items():
            times[name].append(
                seconds_of(lambda f, id_: require(f(id_) == id_, "a lookup missed"), way, f"O{number:08}")
            )
    medians = {name: statistics.median(seconds) * 1000 for name, seconds in times.items()}
    print_table(
        ["One order, in a running process", "Milliseconds", "Time, as a share"],
        ([name, median, median / medians["pandas mask"]] for name, median in medians.items()),
    )


def main(rows: int = ROWS, repeats: int = REPEATS, lookups: int = LOOKUPS) -> None:
    with scratch() as shop, scratch() as homes:
        with duckdb.connect() as connection:
            connection.execute(MAKE, {"rows": rows, "path": str(shop / "orders.csv")})
        print(f"{rows:,} orders, {(shop / 'orders.csv').stat().st_size / 1e6:.0f} MB\n")
        compare_queries(shop, homes, repeats)
        compare_lookups(shop, homes / "0", rows, lookups)


if __name__ == "__main__":
    main()
