"""Results as files: tables and charts."""

import csv
from datetime import date, datetime
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from python_calamine import CalamineWorkbook

from data.errors import ShopError
from tests.query_shop import make_shop
from tools.chart import chart
from tools.chart_data import plot_of
from tools.evidence import Evidence
from tools.export import MAX_ROWS, export
from tools.query import evidence_of, run_query

AWKWARD = (
    """SELECT '=1+1' AS "=name", '007' AS code, -2.5 AS amount, '한글' AS word, 12345678901234567 AS long"""
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("export"))


def drawn(shop, sql, format="svg"):
    return chart(evidence_of(shop, run_query(shop, sql))[0], format)


def labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_csv_keeps_formulas_as_text(shop, tmp_path):
    export(run_query(shop, AWKWARD), tmp_path / "out.csv")
    header, row = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (header[0], row) == ("'=name", ["'=1+1", "007", "-2.5", "한글", "12345678901234567"])


def test_xlsx_keeps_formulas_as_text(shop, tmp_path):
    path = tmp_path / "out.xlsx"
    export(run_query(shop, AWKWARD), path)
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows[1] == ["=1+1", "007", -2.5, "한글", "12345678901234567"]
    assert b"<f>" not in ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_a_result_is_exported_whole_or_not_at_all(shop, tmp_path):
    sql, path = "SELECT * FROM range(10001)", tmp_path / "out.csv"
    with pytest.raises(ShopError, match="10,001 rows"):
        export(run_query(shop, sql), path)
    assert not path.exists()
    export(run_query(shop, sql, max_rows=MAX_ROWS), path)
    assert len(path.read_text().splitlines()) == 10_002


def test_a_ranking_keeps_its_labels_as_text(shop):
    svg = drawn(shop, "SELECT * FROM (VALUES ('한글', 1200.5), ('<b>$5 to $9</b>', 3.0)) AS t(name, total)")
    assert {"한글", "<b>$5 to $9</b>", "1,200.50"} <= set(labels(svg))


def test_months_by_name_are_a_trend_too(shop):
    sql = "SELECT strftime(placed_at, '%B %Y'), sum(freight) FROM shop GROUP BY 1 ORDER BY min(placed_at)"
    assert {"Nov 2026", "0"} <= set(labels(drawn(shop, sql)))  # only a trend has an axis of values


def test_a_trend(shop):
    sql = "SELECT year(placed_at), month(placed_at), sum(freight) FROM shop"
    assert {"Nov 2026", "Dec 2026", "Jan 2027"} <= set(labels(drawn(shop, sql)))
    assert drawn(shop, sql, "png").startswith(b"\x89PNG")


@pytest.mark.parametrize("items", ["sum(freight)", "customer_name, country", "order_id, payment_id"])
def test_what_is_not_chartable(shop, items):
    assert drawn(shop, f"SELECT {items} FROM shop") is None


def table(columns, rows, **more):
    return Evidence(kind="rows", source="", text="", columns=columns, rows=rows, total_rows=len(rows), **more)


def test_a_sheet_has_real_dates_and_cents(tmp_path):
    rows = [["2026-11-05", "2026-11-05T09:30:00", 10.100000001, "2026-13-45"]]
    export(table(["Day", "At", "Sales", "Code"], rows, units=["", "", "USD", ""]), tmp_path / "out.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1] == [date(2026, 11, 5), datetime(2026, 11, 5, 9, 30), 10.1, "2026-13-45"]


def test_a_csv_has_plain_headers_and_no_terminal_escapes(shop, tmp_path):
    export(run_query(shop, "SELECT chr(27) || '=[2J' AS note, sum(freight) FROM shop"), tmp_path / "out.csv")
    header, row = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (header, row[0]) == (["note", "Total freight"], "'=[2J")


@pytest.mark.parametrize(("sparse", "absent"), [(True, 0), (False, None)])
def test_each_group_is_a_series_and_no_line_crosses_a_month_without_a_row(sparse, absent):
    rows = [["2026-01-01", "Tea", 5], ["2026-01-01", "Mugs", 2], ["2026-03-01", "Tea", 7]]
    plot = plot_of(table(["Month", "Category", "Sales"], rows, sparse=sparse))
    assert plot.labels == ["Jan 2026", "Feb 2026", "Mar 2026"]
    assert {s.name: s.values for s in plot.series} == {"Tea": [5, absent, 7], "Mugs": [2, absent, absent]}


@pytest.mark.parametrize("narrow", [True, False])
def test_measures_have_a_legend_and_their_units_and_long_names_differ(narrow):
    names = [f"{'Merino base layer, long sleeve, ' * 4}{size}" for size in ("S", "M", "XL")]
    rows = [[name, 1200.5, 0.25] for name in names]
    shown = labels(chart(table(["Variant", "Sales", "Margin"], rows, units=["", "GBP", "%"]), narrow=narrow))
    assert {"Sales", "Margin", "£1,200.50", "25%"} <= set(shown)
    assert len({label for label in shown if label.startswith("Merino")}) == 3
