"""Every measure against plain pandas, on random shops, by random groups, filters and periods."""

import random

import pandas as pd
import pytest

from data.catalogue.measures import measures
from tests.measures_shop import FIRST_DAY, Oracle, random_tables, write_shop
from tools.query import QueryError, rows_behind, run_query

OF_STOCK = {"stock", "stock_value", "stock_retail_value", "days_of_stock", "sell_through", "price", "cost"}
OF_PRODUCTS = OF_STOCK | {"rating", "reviews"}
OF_RETURNS = {"returns", "return_rate"}
PRODUCT_FACTS = {"product", "category"}


@pytest.fixture(scope="module", params=[(1, False), (2, False), (3, True)], ids=str)
def world(request, tmp_path_factory):
    seed, flat = request.param
    tables = random_tables(seed)
    return write_shop(tmp_path_factory.mktemp("measures"), tables, flat), Oracle(tables), seed, flat


def random_period(rng):
    start = FIRST_DAY + pd.Timedelta(days=rng.randrange(150))
    return start, start + pd.Timedelta(days=rng.randrange(10, 120))


def assert_same(names, row, expected, sql):
    for name, found in zip(names, row, strict=True):
        wanted = None if pd.isna(expected[name]) else pytest.approx(expected[name], abs=1e-5)
        assert found == wanted, f"{name} in {sql}"


@pytest.mark.parametrize("group", ["", "product", "category", "country", "cohort", "month"])
def test_each_measure_agrees_with_pandas(world, group):
    shop, oracle, seed, flat = world
    rng = random.Random(f"{seed} {group}")
    for filtered in (False, True):
        values, period, tests = {}, None, ["true"]
        if filtered and rng.random() < 0.7:
            values = rng.choice([{"category": "Tents"}, {"country": "Peru"}, {"product": "Item C"}])
            tests += [f"by.{name} = '{value}'" for name, value in values.items()]
        if filtered and group != "month" and (not values or rng.random() < 0.7):
            period = random_period(rng)
            tests.append(f"by.date >= '{period[0]:%F}' AND by.date < '{period[1]:%F}'")
        names = set(oracle.figures({}, None))
        if {group, *values} - {"", "month", *PRODUCT_FACTS}:
            names -= OF_PRODUCTS | (OF_RETURNS if flat else set())
        if {group, *values} & PRODUCT_FACTS:
            names -= {"tax", "shipping"}
        names = sorted(names - (OF_STOCK if group == "month" else set()))
        key = {"": "NULL", "month": "date_trunc('month', by.date)"}.get(group, f"by.{group}")
        items = ", ".join(f"measure.{name}" for name in names)
        sql = f"SELECT {key}, {items} FROM shop WHERE {' AND '.join(tests)}"
        rows = run_query(shop, sql).rows
        assert rows and len({row[0] for row in rows}) == len(rows)
        for value, *row in rows:
            if group == "month":
                period = pd.Timestamp(value), pd.Timestamp(value) + pd.DateOffset(months=1)
            within = values | ({group: value} if group not in ("", "month") else {})
            assert_same(names, row, oracle.figures(within, period), sql)
        whole = oracle.figures(values, None if group == "month" else period)
        for place, name in enumerate(names, 1):
            if measures(shop.schema)[name].additive and name != "order_total":  # no group is lost
                total = sum(row[place] or 0 for row in rows)
                assert total == pytest.approx(0 if pd.isna(whole[name]) else whole[name], abs=1e-3), name


def test_the_oracle_knows_every_measure(world):
    shop, oracle, *_ = world
    assert set(measures(shop.schema)) - set(oracle.figures({}, None)) == {"fees"}


def test_a_filter_on_a_measure_is_a_where_of_its_own(world):
    shop, oracle, seed, _ = world
    start, end = random_period(random.Random(seed))
    names = sorted(oracle.figures({}, None))
    test = f"by.date >= '{start:%F}' AND by.date < '{end:%F}' AND by.category = 'Maps'"
    items = ", ".join(f"measure.{name} FILTER (WHERE {test})" for name in names)
    filtered = run_query(shop, f"SELECT {items} FROM shop").rows
    items = ", ".join(f"measure.{name}" for name in names)
    assert filtered == run_query(shop, f"SELECT {items} FROM shop WHERE {test}").rows


def test_the_rows_behind_a_figure_add_up_to_it(world):
    shop, oracle, seed, _ = world
    period = random_period(random.Random(seed))
    where = f"by.date >= '{period[0]:%F}' AND date < '{period[1]:%F}'"
    expected = oracle.figures({}, period)
    for name in ("sales", "units", "tax", "order_total", "refunds", "returns", "profit", "stock"):
        counted = run_query(shop, rows_behind(shop, name, where)[0].counted)
        assert sum(row[-1] or 0 for row in counted.rows) == pytest.approx(expected[name]), name
    for name in ("orders", "customers", "new_customers", "reviews", "cancelled_orders"):
        assert run_query(shop, rows_behind(shop, name, where)[0].counted).total_rows == expected[name], name

    def parts(name):
        return [run_query(shop, part.counted).rows for part in rows_behind(shop, name, where)]

    def summed(rows):
        return sum(row[-1] or 0 for row in rows)

    sales, refunds = parts("net_sales")
    assert summed(sales) - summed(refunds) == pytest.approx(expected["net_sales"])
    returned, sold = parts("return_rate")
    assert summed(returned) / summed(sold) == pytest.approx(expected["return_rate"])
    for name in ("refund_rate", "cancel_rate", "repeat_rate"):
        some, every = parts(name)
        assert len(some) / len(every) == pytest.approx(expected[name]), name
    left_out = run_query(shop, rows_behind(shop, "average_order_value", where)[0].left_out)
    rows = [dict(zip(left_out.columns, row, strict=True)) for row in left_out.rows]
    assert {row["status"] for row in rows} <= {"cancelled"}
    assert len({row["order"] for row in rows}) == expected["cancelled_orders"]


def test_the_rows_behind_every_measure_can_be_listed(world):
    shop = world[0]
    for name, measure in measures(shop.schema).items():
        if not measure.available:
            with pytest.raises(QueryError, match="cannot give"):
                rows_behind(shop, name)
            continue
        for _, *queries in rows_behind(shop, name, "by.category <> 'none'"):
            assert all(run_query(shop, sql).columns for sql in queries if sql)
