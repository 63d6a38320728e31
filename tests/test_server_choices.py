"""Correcting, through the server, what was recognised in a shop's files."""

from urllib.parse import quote

import pytest

from tests.command_line import make_shop
from tests.endpoint import Endpoint
from tests.served import MUGS, team_on

TOML = '# Ours: leave this note\ncurrency = "USD"  # and this\ntoday = 2026-04-02\n'
ORDERS = """\
order_id,docket,order_date,paid_on,status,product,quantity,boxes,unit_price,discount
1,7,01/02/2026,2026-03-01,shipped,Mug,2,1,10.00,10%
2,7,03/02/2026,2026-03-02,cancelled,Mug,5,3,10.00,0%
3,8,04/03/2026,2026-03-03,sample,Teapot,1,4,30.50,0%
"""


@pytest.fixture
def shop(serve, home, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "orders_1.csv").write_text(ORDERS)
    (folder / "shop.toml").write_text(TOML)
    with Endpoint(lambda _: "OK") as endpoint:
        server = serve(team_on(endpoint, home, shop=folder))
        server.folder = folder
        yield server


def choose(server, key, option):
    return server.http.put(f"/api/choices/{quote(key)}", json={"option": option})


def controls(server):
    return {control["key"]: control for control in server.http.get("/api/choices").json()}


def figure(server, steps):
    return server.ask(f"/show {steps}").json()["evidence"][0]["rows"][0][-1]


@pytest.mark.parametrize(
    ("key", "option", "steps", "before", "after"),
    [
        ("role:quantity", "orders_1.boxes", "sales", 48.5, 131),
        ("role:discount", "", "sales", 48.5, 50.5),
        ("role:discount", "orders_1.discount", "discounts", 2, 2),
        ("role:order", "orders_1.docket", "orders", 2, 2),
        ("status:sample", "unsold", "sales", 48.5, 18),
        ("status:cancelled", "sale", "sales", 48.5, 98.5),
    ],
)
def test_a_correction_changes_the_figures_until_it_is_taken_back(shop, key, option, steps, before, after):
    assert choose(shop, key, option).status_code == 204
    assert (figure(shop, steps), controls(shop)[key]["chosen"]) == (after, option)
    choose(shop, key, None)
    assert figure(shop, steps) == before
    assert (shop.folder / "shop.toml").read_text() == TOML


def test_dates_the_order_number_and_the_currency_are_chosen(shop):
    assert controls(shop)["date_order:orders"]["group"] == "doubts"
    choose(shop, "date_order:orders", "day-first")
    choose(shop, "currency", "EUR")
    assert "€18.00" in shop.ask("/show sales during feb 2026").json()["answer"]
    choose(shop, "role:order_date", "orders_1.paid_on")
    choose(shop, "role:order", "orders_1.docket")
    assert figure(shop, "sales during mar 2026") == 48.5
    assert "Teapot" in shop.http.get("/api/orders/8").text


def test_a_correction_outlasts_the_next_export_and_is_named_once_its_column_has_gone(shop):
    choose(shop, "role:quantity", "orders_1.boxes")
    header = ORDERS.splitlines()[0]
    (shop.folder / "orders_2.csv").write_text(
        f"{header}\n4,9,05/03/2026,2026-03-04,shipped,Mug,1,2,10.00,0%\n"
    )
    assert figure(shop, "sales") == 151
    (shop.folder / "orders_2.csv").unlink()
    (shop.folder / "orders_1.csv").write_text(MUGS["orders.csv"])
    assert figure(shop, "sales") == 121.5
    groups = [c["group"] for c in shop.http.get("/api/choices").json() if c["key"] == "role:quantity"]
    assert "gone" in groups


def test_two_files_are_linked_and_unlinked(shop):
    (shop.folder / "dockets.csv").write_text("slip_no,driver\n7,Al\n8,Bea\n")
    choose(shop, "join:orders_1.docket", "dockets.slip_no")
    assert figure(shop, 'sales where "Bea"') == 30.5
    choose(shop, "join:orders_1.docket", "")
    assert not shop.http.get("/api/check?probe=false").json()["joins"]


def test_only_what_is_offered_and_readable_is_kept(shop):
    (shop.folder / "notes.csv").write_bytes("name,town\nRené Müller,Köln\nZoë,Besançon\n".encode("cp1252"))
    for key, option in (("role:quantity", "orders_1.product"), ("role:x", ""), ("encoding:notes", "utf-8")):
        assert choose(shop, key, option).status_code == 422
    assert not any(control["chosen"] for control in controls(shop).values())


def test_machines_that_share_a_folder_share_pins_and_corrections(serve, tmp_path):
    files, servers = MUGS | {"shop.toml": 'name = "Mugs"\n'}, []
    with Endpoint(lambda _: "OK") as endpoint:
        for machine in (tmp_path / "one", tmp_path / "two"):
            folder = make_shop(machine / "shop", files)
            servers.append(serve(team_on(endpoint, machine / "home", shop=folder, shared=tmp_path / "all")))
        servers[0].ask("/watch show sales")
        choose(servers[0], "status:cancelled", "sale")
        [pin] = servers[1].http.get("/api/brief").json()["pins"]
    assert pin["evidence"][0]["rows"] == [[171.5]]
