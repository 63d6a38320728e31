"""A shop of any size, with every role that a measure needs. DuckDB writes it in seconds."""

from pathlib import Path

import duckdb

from app.settings import SAMPLE_SHOP

TABLES = {
    "customers": """
        SELECT printf('C%07d', n) AS customer_id, 'Ann Lee' || n AS customer_name,
            n || '@example.com' AS email, pick(n, ['Canada', 'France', 'Japan', 'Spain']) AS country
        FROM range($lines // 20) numbers(n)""",
    "products": """
        SELECT printf('P%05d', n) AS product_id,
            pick(n, ['Oak', 'Steel', 'Linen']) || ' ' || pick(-n, ['Lamp', 'Mug', 'Tray']) || ' ' || n
                AS product_name,
            pick(n * 3, ['Kitchen', 'Garden', 'Office', 'Bath']) AS category,
            price(n) AS price, (price(n) * 0.6)::DECIMAL(8, 2) AS unit_cost, hash(n) % 300 AS stock
        FROM range($lines // 400) numbers(n)""",
    "orders": """
        SELECT printf('O%08d', n) AS order_id, printf('C%07d', hash(n, 1) % ($lines // 20)) AS customer_id,
            placed(n) AS order_date,
            if(n % 20, pick(n, ['delivered', 'shipped', 'processing']), 'cancelled') AS status,
            n % 3 * 4.95 AS shipping_fee, n % 7 * 1.15 AS tax, n % 4 * 0.35 AS payment_fee,
            if(status IN ('delivered', 'shipped'), order_date + 2, NULL) AS shipped_date,
            if(status = 'delivered', order_date + 5, NULL) AS delivered_date
        FROM range($lines // 2) numbers(n)""",
    "order_items": """
        SELECT printf('O%08d', n // 2) AS order_id, printf('P%05d', item(n, $lines)) AS product_id,
            1 + hash(n, 2) % 3 AS quantity, price(item(n, $lines)) AS unit_price,
            if(n % 9, 0, 2.50) AS discount
        FROM range($lines) numbers(n)""",
    "returns": """
        SELECT printf('R%08d', n) AS return_id, printf('O%08d', n // 2) AS order_id,
            printf('P%05d', item(n, $lines)) AS product_id, placed(n // 2) AS return_date, 1 AS quantity,
            price(item(n, $lines)) AS refund_amount, pick(n, ['Damaged', 'Too small', 'Late']) AS reason
        FROM range(3, $lines, 40) numbers(n)""",
    "reviews": """
        SELECT printf('V%08d', n) AS review_id, printf('P%05d', item(n, $lines)) AS product_id,
            placed(n) AS review_date, said.rating, said.review_text
        FROM range($lines // 100) numbers(n) JOIN said ON said.rowid = n % 700""",
}
MACROS = """
CREATE MACRO pick(n, choices) AS choices[1 + (hash(n, 9) % len(choices))::INTEGER];
CREATE MACRO price(n) AS ((500 + hash(n::BIGINT) % 9000) / 100)::DECIMAL(8, 2);
CREATE MACRO placed(n) AS current_date - (hash(n, 3) % 730)::INTEGER;
CREATE MACRO item(n, lines) AS hash(n, 4) % (lines // 400);
"""


def write_shop(folder: Path, lines: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as db:
        db.execute(f"SET enable_progress_bar = false; {MACROS}")
        db.execute("CREATE TABLE said AS FROM read_csv(?)", [str(SAMPLE_SHOP / "reviews.csv")])
        for name, query in TABLES.items():
            rows = query.replace("$lines", str(lines))
            db.execute(f"COPY ({rows}) TO ? (FORMAT csv)", [str(folder / f"{name}.csv")])
    return folder
