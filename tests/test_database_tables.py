"""Tables from SQLite and from a real PostgreSQL."""

import sqlite3
from contextlib import closing

import pytest

from data.shop import Shop

CREATE = "CREATE TABLE sales (order_id int, status text, placed date, total numeric(8, 2))"
INSERT = "INSERT INTO sales VALUES (1, 'paid', '2024-01-05', 10.10), (2, 'paid', '2024-01-06', 0.20)"


def connect(folder, url, extra=""):
    folder.write("shop.toml", f'[tables.orders]\nurl = "{url}"\ntable = "sales"\n{extra}')


def trust(folder):
    assert folder.storedesk("trust", folder.path).code == 0


@pytest.fixture
def sqlite(folder):
    connect(folder, "sqlite:///my shop.db")
    with closing(sqlite3.connect(folder.path / "my shop.db", isolation_level=None)) as connection:
        connection.executescript(f"PRAGMA journal_mode = wal; {CREATE}; {INSERT}")
        yield connection


@pytest.fixture
def postgresql(folder, postgres, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", postgres.password)
    connect(folder, postgres.url, 'password_env = "SHOP_PASSWORD"')
    postgres.execute(f"DROP TABLE IF EXISTS sales CASCADE; {CREATE}; {INSERT}")
    return postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


def test_is_reached_only_once_trusted(folder, database):
    assert "storedesk trust" in folder.refusal("SELECT sum(total) FROM orders")
    trust(folder)
    assert folder.rows("SELECT sum(total), max(placed) FROM orders") == [[10.3, "2024-01-06"]]


def test_is_current_in_a_running_process(folder, home, database):
    shop = Shop(folder.path, home, trusted=True)
    assert shop.schema is shop.schema
    for status in ("sent", "lost"):
        database.execute(f"UPDATE sales SET status = '{status}' WHERE order_id = 2")
        with shop.cursor() as cursor:
            assert cursor.execute("SELECT status FROM orders WHERE order_id = 2").fetchall() == [(status,)]


def test_a_view_cannot_write(folder, postgresql):
    postgresql.execute(
        "CREATE OR REPLACE FUNCTION wipe() RETURNS int AS 'DELETE FROM sales RETURNING 1' LANGUAGE sql;"
        "CREATE OR REPLACE VIEW wiping AS SELECT wipe()"
    )
    folder.write("shop.toml", f'[tables.wiping]\nurl = "{postgresql.url}"\npassword_env = "SHOP_PASSWORD"')
    trust(folder)
    assert "read-only" in folder.refusal("SELECT * FROM wiping")
    assert postgresql.execute("SELECT count(*) FROM sales") == [(2,)]


def test_a_wrong_or_missing_password_is_explained_and_not_shown(folder, postgresql, monkeypatch):
    trust(folder)
    monkeypatch.setenv("SHOP_PASSWORD", "wrong-guess")
    warnings = folder.warnings()
    assert "authentication failed" in warnings
    assert "wrong-guess" not in warnings
    monkeypatch.delenv("SHOP_PASSWORD")
    assert "SHOP_PASSWORD is not set" in folder.warnings()


@pytest.mark.parametrize(
    "login", ["me:hunter2@127.0.0.1/x", "me:hunter2/#@127.0.0.1/x", "127.0.0.1/x?password=hunter2"]
)
def test_a_password_in_the_url_is_refused_unseen(folder, login):
    connect(folder, f"postgresql://{login}")
    message = folder.run("check").stderr
    assert "password_env" in message
    assert "hunter2" not in message


def test_a_missing_database_spares_the_files_and_is_not_created(folder):
    folder.write("products.csv", "id,name\n1,Cup\n")
    connect(folder, "sqlite:///gone.db")
    trust(folder)
    assert folder.rows("SELECT name FROM products") == [["Cup"]]
    assert "[tables.orders]" in folder.refusal("SELECT * FROM orders")
    assert not (folder.path / "gone.db").exists()


def test_limits_are_set_for_the_transaction_so_that_a_pooler_takes_them(folder, postgresql):
    postgresql.execute(
        "CREATE OR REPLACE VIEW limits AS SELECT name, source FROM pg_settings "
        "WHERE name = 'statement_timeout' OR (source = 'client' AND name LIKE 'default%')"
    )
    folder.write("shop.toml", f'[tables.limits]\nurl = "{postgresql.url}"\npassword_env = "SHOP_PASSWORD"')
    trust(folder)
    assert folder.rows("SELECT * FROM limits") == [["statement_timeout", "session"]]
