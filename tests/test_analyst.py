"""The analyst with a model that writes its own queries."""

import pytest

from tests.tea_shop import sql, statuses
from tools.query import pandas_available

needs_pandas = pytest.mark.skipif(not pandas_available(), reason="pandas code cannot be confined here")


def analyse(shop, *replies, task="What is the total?"):
    return shop.script(*replies).ask(task, "--worker", "analyst")


def test_a_wrong_column_goes_back_with_the_valid_ones(shop):
    answer = analyse(shop, sql("SELECT sum(totl) FROM orders"), sql("SELECT sum(total) FROM orders"))
    assert "1,561.75" in answer["answer"]
    assert "total" in shop.requests[1].user.partition("It failed:")[2]


def test_repairs_end_after_two(shop):
    answer = analyse(shop, lambda _: sql("SELECT sum(cost) FROM orders"))
    assert (answer["status"], statuses(answer), len(shop.requests)) == ("declined", ["failed"], 3)
    assert "cost" in answer["answer"]


@needs_pandas
def test_pandas_code_gives_evidence_that_reruns(shop):
    answer = analyse(shop, {"code": "result = orders['total'].median()"})
    [evidence] = answer["evidence"]
    assert evidence["rows"] == [[160.125]]
    assert shop.run("query", "--pandas", evidence["code"], "--json").json["rows"] == evidence["rows"]


@needs_pandas
@pytest.mark.parametrize("code", ["result = orders['totl']", "result = orders.totl", "result = totl"])
def test_a_slip_in_pandas_code_is_explained_to_the_model(shop, code):
    analyse(shop, {"code": code}, {"missing": "x"})
    assert "totl" in shop.requests[1].user.partition("It failed:")[2]


@pytest.mark.parametrize(
    "reply",
    [
        sql("SELECT sum(CAST(email AS INTEGER)) FROM orders"),
        sql("SELECT strptime(email, '%Y') FROM orders"),
        sql("SELECT count(*) FROM orders WHERE email = 'ann'"),
        pytest.param({"code": "result = orders['email'].astype(float)"}, marks=needs_pandas),
        pytest.param({"code": "result = [{}[email] for email in orders['email']]"}, marks=needs_pandas),
    ],
)
def test_no_row_reaches_a_prompt_even_by_way_of_an_error(shop, reply):
    shop.script(reply, reply, reply).ask("How many?", "--worker", "analyst", "--thread", "t")
    shop.script({"reply": "Hello"}).ask("Hi", "--thread", "t")
    for request in shop.requests:
        assert not any(cell in request.text for cell in ("example.com", "1234", "1001", "23:30"))


@pytest.mark.parametrize(
    ("selected", "status"),
    [
        ("1243.50", "declined"),
        ("sum(total) * 0.3", "declined"),
        ("round(sum(total) * 0.85, 3)", "answered"),
        ("100.0 * count(*) FILTER (WHERE total > 250 + 5) / count(*)", "answered"),
    ],
)
def test_a_number_that_the_model_made_up_is_never_computed_with(shop, selected, status):
    answer = analyse(shop, lambda _: sql(f"SELECT {selected} FROM orders"), task="Margin at 15% off")
    assert answer["status"] == status


@pytest.mark.parametrize("missing", ["cost, about 40%", "see evil.example/x"])
def test_a_decline_carries_no_figure_or_link_of_the_models(shop, missing):
    assert analyse(shop, {"missing": missing})["answer"] == "I can't tell from the shop's tables."


def test_a_task_that_is_a_query_needs_no_model(shop):
    assert "1,561.75" in analyse(shop, task="SELECT sum(total) FROM orders")["answer"]
    assert not shop.requests
