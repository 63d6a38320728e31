"""Reports made of requests, and changes to them. A message that starts with "/" needs no model."""

import json
import os
import random
from pathlib import Path

import pandas as pd
import pytest

from app.settings import SAMPLE_SHOP
from graph.report.markdown import merged
from tests.command_line import model
from tests.reports import sections_of, small_shop, text_of

THREE = "/show sales during dec 2026 ; show units by product during dec 2026 top 5 ; restock"
WEARABLES = '/show sales where "Wearables" during last month'


@pytest.fixture
def shop(tmp_path):
    return small_shop(tmp_path)


@pytest.fixture
def report(storedesk, shop, preload):
    def report(request, shop=shop):
        if shop == SAMPLE_SHOP:
            preload(shop)
        return storedesk("report", request, "--shop", shop, "--thread", "t", "--json").json

    return report


@pytest.fixture
def jobs(storedesk, shop):
    return lambda command, *more: storedesk("jobs", command, "t", *more, "--shop", shop, "--json")


@pytest.fixture(scope="module")
def lines():
    names = ("order_items", "orders", "products")
    items, orders, products = (pd.read_csv(SAMPLE_SHOP / f"{name}.csv") for name in names)
    lines = items.merge(orders).merge(products[["product_id", "product_name", "category"]])
    return lines.assign(amount=lines.quantity * lines.unit_price, month=lines.order_date.str[:7])


@pytest.fixture(scope="module")
def sold(lines):
    return lines.query("status not in ['cancelled', 'refunded']")


def edit_by_hand(job, old, new):
    file = Path(job["markdown"])
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_a_review_has_the_usual_sections_and_agrees_with_pandas(report, sold):
    sections = sections_of(report('/overview where "Audio" during last month', SAMPLE_SHOP))
    assert list(sections)[:3] == ["Summary", "Sales", "Top products"] and "Recommendations" in sections
    months = sold.query("category == 'Audio'").groupby("month").amount.sum()
    assert all(f"{months[month]:,.2f}" in sections["Sales"] for month in ("2026-11", "2026-12"))
    assert "![" in sections["Sales"] and "Smartwatch" not in sections["Top products"]


def test_a_range_of_months_is_one_total(report, sold):
    total = sold.query("month >= '2026-11'").amount.sum()
    assert f"{total:,.2f}" in text_of(report("/show sales during nov to dec 2026", SAMPLE_SHOP))


def test_a_ranking_names_its_leader_and_has_a_table(report, lines):
    refunds = lines.query("status == 'refunded'").groupby("product_name").amount.sum()
    text = text_of(report("/show refunds by product top few", SAMPLE_SHOP))
    assert (
        f"{refunds.idxmax()} comes first" in text
        and f"| {refunds.idxmax()} | ${refunds.max():,.2f} |" in text
    )


def test_last_week_counts_back_from_the_end_of_the_data(report):
    text = text_of(report("/show sales during last week"))
    assert (
        "14 to 20 December 2026" in text
        and "70.00, down 30.00 (30%)" in text
        and "to 20 December 2026." in text
    )


def test_a_section_without_data_says_so_and_a_report_on_nothing_is_declined(report):
    before = text_of(report("/show sales ; show profit"))
    assert "180.00" in before and "\n> " in before.partition("## Profit")[2]
    job = report("/add show profit by product")
    assert job["status"] == "declined" and Path(job["markdown"]).read_text() == before


def test_each_row_of_a_list_gets_a_task(report):
    job = report("/list product where stock < 5 ; overview where that")
    assert {todo["row"] for todo in job["todos"]} == {"", "Oak Stool", "Linen Apron"}


def test_the_same_request_again_makes_a_new_report(report):
    first = text_of(report(THREE))
    report('/remove "stock"')
    assert text_of(report(THREE)) == first


@pytest.mark.parametrize("words", ["the stocks section", "third section"])
def test_removing_a_section_leaves_the_others_to_the_byte(report, words):
    before = sections_of(report(THREE))
    after = sections_of(report(f'/remove "{words}"'))
    sources = after.pop("Sources")
    assert after == {title: text for title, text in before.items() if title not in ("Stock", "Sources")}
    assert "[e1]" in sources and len(sources) < len(before["Sources"])


@pytest.mark.parametrize(
    "change", ['remove "top customers"', 'shorten "section 9"', 'scope where "Narnia"', "other"]
)
def test_a_change_that_cannot_be_made_stops_the_others(report, change):
    before = text_of(report(THREE))
    with model(lambda request: "web"):
        job = report(f'/remove "stock" ; {change}')
    assert job["status"] == "declined" and Path(job["markdown"]).read_text() == before


def test_removing_a_chart_keeps_its_section_and_the_other_charts(report):
    before = sections_of(report("/show sales during nov 2026 ; show sales by country top 5", SAMPLE_SHOP))
    after = sections_of(report('/remove chart "sales"', SAMPLE_SHOP))
    [sales] = [title for title in before if before[title] != after[title]]
    assert "![" in before[sales] and "![" not in after[sales] and "| 1 November 2026 |" in after[sales]
    assert after[sales].startswith(before[sales].partition("![")[0])
    assert "![" in sections_of(report(f'/chart "{sales}"', SAMPLE_SHOP))[sales]


def test_removing_one_figure_keeps_the_others(report):
    report("/show sales, units by product")
    text = text_of(report('/remove "units"'))
    assert "| Oak Stool | 100.00 |\n" in text and "nits" not in text


def test_several_changes_all_happen(report):
    report("/show sales by product top 10 ; restock", SAMPLE_SHOP)
    job = report('/shorten ; add show sales by customer top few ; rename "For Monday"', SAMPLE_SHOP)
    text = text_of(job)
    assert "The first 5 of 10 rows" in text and "## Top 5 customers" in text and job["title"] == "For Monday"
    assert text.startswith("# For Monday\n")


def test_an_added_section_keeps_the_scope_unless_it_names_its_own(report, sold):
    report(WEARABLES, SAMPLE_SHOP)
    job = report('/add show sales by customer top 3 ; add show sales where "Audio"', SAMPLE_SHOP)
    december = sold.query("month == '2026-12'")
    best = december.query("category == 'Wearables'").groupby("customer_id").amount.sum().max()
    assert f"| ${best:,.2f} |" in sections_of(job)["Top 3 customers by sales"]
    assert f"{december[december.category == 'Audio'].amount.sum():,.2f}" in text_of(job)


def test_an_added_section_has_the_reports_days_however_late_it_comes(report, shop):
    settings = shop / "shop.toml"
    settings.write_text(settings.read_text().replace("2027-03-01", "2026-12-16"))
    report("/show sales during last week")
    settings.write_text(settings.read_text().replace("2026-12-16", "2026-12-22"))
    assert "| Tin Mug | 60.00 |" in text_of(report("/add show sales by product"))


def test_a_new_scope_keeps_the_rest_of_the_old_and_every_edit(report, sold):
    job = report(WEARABLES, SAMPLE_SHOP)
    edit_by_hand(job, "## Sales\n\n", "## Takings\n\nAsk Sam about this.\n\n")
    report("/remove chart", SAMPLE_SHOP)
    text = text_of(report("/scope during oct 2026", SAMPLE_SHOP))
    october = sold.query("month == '2026-10' and category == 'Wearables'").amount.sum()
    assert f"{october:,.2f}" in text and "## Takings\n\nAsk Sam about this.\n\n" in text
    assert "![" not in text and "in December" not in text and "\n## Sales" not in text


def test_undo_goes_back_a_change_at_a_time_and_keeps_edits_by_hand(report):
    first = text_of(report(THREE))
    second = text_of(report('/remove "stock"'))
    edit_by_hand(report('/rename "Other"'), "## Sales\n\n", "## Sales\n\nMine.\n\n")
    for text in (second, first):
        assert text_of(report("/undo")) == text.replace("## Sales\n\n", "## Sales\n\nMine.\n\n")
    assert report("/undo")["status"] == "declined"


def test_versions_are_listed_and_restored(report, jobs):
    first = text_of(report(THREE))
    second = text_of(report('/remove "stock"'))
    assert text_of(jobs("restore", "1").json) == first
    listed = [(each["version"], each["change"]) for each in jobs("versions").json["versions"]]
    assert listed == [(3, "Restore version 1"), (2, '/remove "stock"'), (1, THREE)]
    assert text_of(report("/undo")) == second and "no such" in jobs("restore", "9").stderr


def test_a_small_model_reads_the_request_and_writes_nothing(report):
    replies = {"report": "restock ; show units by product top 2", "edit": 'remove "best sellers"'}

    def reader(request):
        kind, _, message = request.user.partition(" >> ")
        return "show units by product top few" if "a section on" in message else replies[kind]

    with model(reader):
        os.environ["STOREDESK_GUIDED"] = "1"
        job = report("Monday pack: low stock and 2 best sellers")
        assert job["title"] == "Monday pack" and "Top 2 products by units sold" in sections_of(job)
        sections = sections_of(report("we can do without best sellers"))
    assert "Stock" in sections and not any("Top" in title for title in sections)


def test_the_default_model_reads_reports_and_changes(report, sold):
    first = sections_of(report("How did the Audio category do last month?", SAMPLE_SHOP))
    audio = sold.query("category == 'Audio' and month == '2026-12'")
    assert f"{audio.amount.sum():,.2f}" in first["Summary"]
    assert list(sections_of(report("Take out the stock section", SAMPLE_SHOP))) == [
        t for t in first if t != "Stock"
    ]
    assert "![" not in sections_of(report("Remove the sales chart", SAMPLE_SHOP))["Sales"]
    text = text_of(report("Shorten it and add top customers", SAMPLE_SHOP))
    assert (
        "The last 15 of 31 rows" in text and f"{audio.groupby('customer_id').amount.sum().max():,.2f}" in text
    )


def test_a_change_is_no_report(report):
    assert report("/undo")["status"] == "declined"


def test_a_line_after_the_sources_outlasts_them(report):
    file = Path(report(THREE)["markdown"])
    file.write_text(file.read_text() + "\nSigned, the manager\n", newline="\r\n")
    assert text_of(report('/remove "stock"')).endswith("\nSigned, the manager\n")


def test_a_report_adds_up_no_mixed_currencies(report, tmp_path):
    rows = "order_id,order_date,currency,revenue\n1,2026-12-29,GBP,5\n2,2026-12-30,JPY,700\n"
    (tmp_path / "two").mkdir()
    (tmp_path / "two" / "orders.csv").write_text(rows)
    job = report("/show sales", tmp_path / "two")
    assert "700" in text_of(job) and "705" not in text_of(job)
    assert json.loads(Path(job["markdown"]).with_name("report.json").read_text())["evidence"]


def test_merging_loses_no_line_written_by_hand():
    chance = random.Random(3)
    for _ in range(300):
        base = [f"line {n}\n" for n in range(8)]
        target = [line for line in base if chance.random() < 0.7] + ["new\n"]
        edited = [line for line in base if chance.random() < 0.8]
        edited.insert(chance.randrange(len(edited) + 1), "mine\n")
        lines = merged(*map("".join, (base, edited, target))).splitlines(keepends=True)
        assert sorted(lines) == sorted({*edited} & {*target} | {"mine\n", "new\n"})
