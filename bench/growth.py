"""Time and memory at ten times the rows, columns, tables and documents: `python -m bench.growth`."""

import sys
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench.index_update import document
from bench.measure import STOREDESK, Cost, environment, print_table, run, scratch
from bench.shops import write_shop

STEP = ["ask", "/show sales by product top 5"]


def rows(shop: Path, count: int) -> list[str]:
    write_shop(shop, count)
    return STEP


def columns(shop: Path, count: int) -> list[str]:
    write_shop(shop, 10_000)
    kinds = ("hash(order_id, {}) % 1000 / 4", "'kind ' || hash(order_id, {}) % 20", "order_date + {}")
    added = ", ".join(f"{kinds[n % 3].format(n)} AS extra_{n}" for n in range(count))
    with duckdb.connect() as db:
        db.execute("CREATE TABLE orders AS FROM read_csv(?)", [str(shop / "orders.csv")])
        db.execute(f"COPY (SELECT *, {added} FROM orders) TO ? (FORMAT csv)", [str(shop / "orders.csv")])
    return STEP


def tables(shop: Path, count: int) -> list[str]:
    write_shop(shop, 10_000)
    for number in range(count):
        name = "".join(chr(ord("g") + int(digit)) for digit in f"{number:04}")  # numbered files are one table
        lines = (f"{n},P{n % 25:05},{n * number % 97}\n" for n in range(200))
        (shop / f"{name}.csv").write_text(f"{name}_id,product_id,{name}_score\n{''.join(lines)}")
    return STEP


def documents(shop: Path, count: int) -> list[str]:
    for number in range(count):
        (shop / f"{number}.md").write_text(document(number, number))
    return ["search", "Is a late parcel refunded?"]


SIZES: dict[Callable[[Path, int], list[str]], int] = {rows: 200_000, columns: 50, tables: 20, documents: 10}


def cold_and_warm(make: Callable[[Path, int], list[str]], count: int) -> list[Cost]:
    with scratch() as shop, scratch() as home:
        command = [*STOREDESK, *make(shop, count), "--shop", shop]
        return [run(command, environment(home)) for _ in range(2)]


def main(only: list[str]) -> None:
    lines = []
    for make, count in SIZES.items():
        if not only or make.__name__ in only:
            pairs = zip(cold_and_warm(make, count), cold_and_warm(make, 10 * count), strict=True)
            for state, (a, b) in zip(("first run", "later"), pairs, strict=True):
                name = f"{count:,} to {10 * count:,} {make.__name__}, {state}"
                seconds = f"{a.seconds:.1f} to {b.seconds:.1f}"
                cpu = f"{a.cpu_seconds:.1f} to {b.cpu_seconds:.1f}"
                memory = f"{a.megabytes:.0f} to {b.megabytes:.0f}"
                lines.append(
                    [name, seconds, cpu, b.cpu_seconds / a.cpu_seconds, memory, b.megabytes / a.megabytes]
                )
    print_table(["Whole process", "Seconds", "CPU seconds", "Times", "Peak MB", "Times"], lines)


if __name__ == "__main__":
    main(sys.argv[1:])
