"""What can be done with an answer: steering, its rows, its files and pins."""

import os
from pathlib import Path

import pytest

from tests.served import MUGS
from workers.requests.syntax import parse


def answered(server, steps, **body):
    answer = server.ask(steps, **body).json()
    assert answer["status"] == "answered", answer["answer"]
    return answer


def rows_of(server, steps, place=0, evidence=0):
    answer = answered(server, steps)
    shown = answer["evidence"][evidence]
    body = {"request": answer["tasks"][0]["request"], "row": shown["rows"][place]}
    body |= {"sql": shown["sql"], "columns": shown["columns"]}
    return server.http.post("/api/rows", json=body).json()


def orders_in(table):
    return [row[table["columns"].index("Order")] for row in table["rows"]] if table else []


def test_every_choice_of_every_part_is_a_message_that_needs_no_model(mugs):
    [request] = answered(mugs, '/show sales by product where "japan" during mar 2026')["requests"]
    found = mugs.http.post("/api/steering", json={"request": request}).json()
    parts = {part["name"]: part for part in found["parts"]}
    assert [part["value"] for part in parts.values()] == ["Sales", "Product", "March 2026", "Nothing"]
    for choice in (choice for part in parts.values() for choice in part["choices"][:3]):
        assert mugs.ask(choice["message"]).json()["tasks"], choice
    [dropped] = found["filters"]
    assert dropped["label"] == "In Japan"
    assert answered(mugs, dropped["message"])["evidence"][0]["rows"] == [["Teapot", 61], ["Mug", 10]]
    january = found["with_dates"].replace("…", "2026-01-01", 1).replace("…", "2026-01-31")
    assert answered(mugs, january)["evidence"][0]["rows"] == [["Mug", 20]]
    assert not mugs.endpoint.requests


@pytest.mark.parametrize(
    ("steps", "place", "expected"),
    [
        ("show sales during jan 2026", 0, [([1, 3], [2])]),
        ("show sales by month", 2, [([4, 5], [])]),
        ('show units by country where "mug"', 1, [([5], [2])]),
        ("show sales by customer top 1", 0, [([1, 4], [])]),
        ("show orders during mar 2026 vs jan 2026", 0, [([4, 5], []), ([1, 3], [2])]),
        ('share sales where "japan"', 0, [([1, 4], []), ([1, 3, 4, 5], [2])]),
        ("show average_order_value during jan 2026", 0, [([1, 3], [2]), ([1, 3], [])]),
        ("show cancel_rate", 0, [([2], []), ([1, 2, 3, 4, 5], [])]),
    ],
)
def test_a_figure_opens_to_the_rows_that_it_counted_and_left_out(mugs, steps, place, expected):
    found = rows_of(mugs, f"/{steps}", place)
    assert [
        (orders_in(each["counted"]), orders_in(each["left_out"])) for each in found["figures"]
    ] == expected
    assert not found["changed"] and all(each["about"] for each in found["figures"])


def test_each_row_of_an_analysis_opens_to_its_own_rows(mugs):
    both = "4,2026-03-02,shipped,Ann Lee,Japan,Mug,1,10\n2,2026-01-20,cancelled,Bo Kim,Spain,Teapot,1,30.50\n"
    (mugs.folder / "orders.csv").write_text(MUGS["orders.csv"].replace("01-05", "01-01") + both)
    (mugs.folder / "returns.csv").write_text(
        "order_id,product,quantity,return_reason\n1,Mug,1,CHIPPED\n5,Mug,1,CHIPPED\n3,Teapot,1,Leaks\n"
    )

    def counted(*asked):
        found = rows_of(mugs, *asked)
        assert not found["changed"]
        return {each["title"]: each["counted"] for each in found["figures"]}

    teapots = counted("/why sales during mar 2026 vs jan 2026", 0, 1)
    assert {title: orders_in(rows) for title, rows in teapots.items()} == {
        "Sales, March 2026": [4],
        "Sales, January 2026": [3],
    }
    for steps in ("/together", '/together where "mug"'):
        assert [orders_in(rows) for rows in counted(steps).values()] == [[4]]
    assert counted("/restock")["Stock"]["rows"] == [["Mug", 4]]
    assert mugs.http.post("/api/export", json=answered(mugs, "/themes returns")["evidence"][0]).is_success
    [chipped] = counted("/themes returns").values()
    assert [row[:2] for row in chipped["rows"]] == [["CHIPPED", 1], ["CHIPPED", 5]]


def test_a_download_has_the_figures_that_were_shown_or_says_why_not(mugs):
    lines = "".join(
        f"{n},2025-{n % 12 + 1:02}-{n % 28 + 1:02},shipped,Di,Peru,Mug,1,10\n" for n in range(9, 309)
    )
    (mugs.folder / "orders.csv").write_text(MUGS["orders.csv"] + lines)
    short, long = (answered(mugs, f"/show sales by {group}")["evidence"][0] for group in ("product", "day"))
    assert len(mugs.http.post("/api/export", json=long).text.splitlines()) == long["total_rows"] + 1 > 400
    assert "31 Mar 2026" in mugs.http.post("/api/chart", json=long).text

    (mugs.folder / "orders.csv").write_text(MUGS["orders.csv"] + lines.replace(",10\n", ",11\n"))
    file = mugs.http.post("/api/export", json=short)
    assert "Mug,3030.0" in file.text and "sales-by-product.csv" in file.headers["content-disposition"]
    assert mugs.http.post("/api/export", json=long).status_code == 409


def test_a_question_that_asks_for_a_file_makes_it_and_overwrites_nothing(mugs, storedesk):
    def saved(steps, command="ask"):
        given = {"input": f"{steps}\n"} if command == "chat" else {}
        run = storedesk(command, *[steps] * (not given), "--shop", mugs.folder, **given)
        return Path(run.stdout.strip().rpartition(" to ")[2])

    first, second = (saved("/show sales by month as csv", command) for command in ("ask", "chat"))
    assert (first.name, second.name) == ("sales-by-month.csv", "sales-by-month (2).csv")
    assert "2026-02-01,0" in first.read_text()
    assert saved("/show sales by product as chart").read_bytes().startswith(b"\x89PNG")
    os.chdir(mugs.folder)  # where the file would become data
    assert saved("/show sales by month as excel").read_bytes().startswith(b"PK")
    assert {path.name for path in mugs.folder.iterdir()} == set(MUGS)


def test_pins_stay_current_and_the_brief_names_crossed_thresholds(mugs, storedesk):
    def crossed():
        return {pin["title"]: pin["crossed"] for pin in mugs.http.get("/api/brief").json()["pins"]}

    assert "Pinned" in answered(mugs, "/watch list product where stock < 10")["answer"]
    assert "$71.00" in answered(mugs, "/watch show sales during last month having sales > 100")["answer"]
    [request] = answered(mugs, "/show cancel_rate")["requests"]
    pin = mugs.http.post("/api/pins", json={"request": request, "threshold": {"op": ">", "number": "18%"}})
    assert list(crossed().values()) == [True, True, False]
    brief = storedesk("brief", "--shop", mugs.folder).stdout
    assert "Thresholds crossed\n- Products with stock below 10" in brief and "above 100" not in brief

    (mugs.folder / "stock.csv").write_text("product,stock\nMug,14\nTeapot,40\n")
    (mugs.folder / "orders.csv").write_text(MUGS["orders.csv"] + "6,2026-03-09,shipped,Di,Peru,Mug,9,10\n")
    assert [title for title, is_crossed in crossed().items() if is_crossed] == [
        "Sales in March 2026, above 100"
    ]
    assert mugs.http.delete(f"/api/pins/{pin.json()['id']}").status_code == 204
    assert len(crossed()) == 2


def test_a_reworded_task_runs_its_new_words(mugs):
    [task] = mugs.ask("/show sales", thread="t", review_plan=True).json()["pause"]["tasks"]
    decision = {"action": "edit", "tasks": [task | {"task": "/show orders"}]}
    answer = mugs.http.post("/api/resume", json={"thread": "t", "decision": decision}).json()
    assert answer["evidence"][0]["rows"] == [[4]]


def test_a_thread_is_listed_by_its_title_even_if_unfinished_and_nobody_asks_past_an_unseen_turn(mugs):
    answered(mugs, "/show orders", thread="old", after=0)
    assert mugs.ask("/show sales", thread="old", after=0).status_code == 409
    mugs.ask("/show sales by month", thread="new", review_plan=True)
    assert [thread["question"] for thread in mugs.http.get("/api/threads").json()] == [
        "Sales by month",
        "Orders",
    ]


def test_a_standing_note_holds_for_what_is_watched(mugs, monkeypatch):
    async def read(*_):
        return parse('remember where not "Japan"'), 1.0

    monkeypatch.setattr("graph.standing_notes.likeliest", read)
    mugs.ask('/remember where not "Japan"')
    assert "40.50" in answered(mugs, "/watch show sales where sales < 50")["answer"]
    [pin] = mugs.http.get("/api/brief").json()["pins"]
    assert pin["crossed"] and pin["evidence"][0]["rows"] == [[40.5]]
