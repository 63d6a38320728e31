"""Time and memory at ten times the rows, columns, tables and documents: `python -m bench.growth`."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from bench.index_update import document
from bench.measure import STOREDESK, Cost, environment, print_table, run, scratch
from bench.shops import write_shop

Maker = Callable[[Path, int], list[str]]  # writes a shop, and gives the command to time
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


SIZES: dict[Maker, int] = {rows: 100_000, columns: 50, tables: 20, documents: 3}


def cold_and_warm(make: Maker, count: int) -> list[Cost]:
    with scratch() as shop, scratch() as home:
        command = [*STOREDESK, *make(shop, count), "--shop", shop]
        return [run(command, environment(home)) for _ in range(2)]


def main(sizes: dict[Maker, int]) -> None:
    lines = []
    for make, count in sizes.items():
        pairs = zip(cold_and_warm(make, count), cold_and_warm(make, 10 * count), strict=True)
        for state, (a, b) in zip(("first run", "later"), pairs, strict=True):
            name = f"{count:,} to {10 * count:,} {make.__name__}, {state}"
            seconds, memory = f"{a.seconds:.1f} to {b.seconds:.1f}", f"{a.megabytes:.0f} to {b.megabytes:.0f}"
            ratios = b.cpu_seconds / a.cpu_seconds, b.megabytes / a.megabytes
            lines.append([name, seconds, memory, *ratios])
    print_table(["Whole process", "Seconds", "Peak MB", "CPU time, times", "Memory, times"], lines)


if __name__ == "__main__":
    main(SIZES)
