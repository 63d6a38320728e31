"""From dropped files to a figure that is checked, steered and pinned, in real Chromium."""

from playwright.sync_api import expect

from tests.browser import ask, downloaded, press
from tests.command_line import plan
from tests.crew import Stub
from tests.endpoint import Endpoint
from tests.served import MUGS, Gate, team_on

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def last(page):
    return page.locator(".card:has(footer)").last


def test_files_dropped_on_the_sample_shop_lead_to_a_figure_and_its_rows(sample, visit):
    page = visit(sample)
    expect(page.get_by_text("This is a sample shop.")).to_be_visible()
    page.evaluate(DROP, {name: MUGS[name] for name in ("orders.csv", "returns.md")})
    expect(page.get_by_text("Sales 121.50")).to_be_visible()
    press(page, "Correct")
    page.get_by_label("Length, such as 45 days").fill("45 days")
    press(page, "Save")
    expect(page.locator(".rule b")).to_contain_text("45 days from delivery")
    press(page, "Ask a question")
    page.get_by_role("button", name="Sales by month").click()
    press(page, "Table")
    page.get_by_role("cell", name="Jan 2026").click()
    panel = page.get_by_role("dialog")
    for shown in ("2 rows counted", "1 row left out", "cancelled"):
        expect(panel).to_contain_text(shown)
    with page.expect_download() as download:
        panel.get_by_role("button", name="CSV").first.click()
    assert download.value.suggested_filename == "rows-behind-sales.csv"
    assert len(download.value.path().read_text().splitlines()) == 3

    page.evaluate(DROP, {"orders.csv": "order_id\n7\n"})
    press(page, "Skip")
    expect(page.get_by_text("orders.csv was skipped.")).to_be_visible()


def test_an_empty_shop_says_what_to_fetch_and_a_doubt_is_a_row_of_buttons(serve, home, tmp_path, visit):
    with Endpoint() as endpoint:
        page = visit(serve(team_on(endpoint, home, shop=tmp_path)))
        for shown in (str(tmp_path), "Shopify's orders export"):
            expect(page.locator(".welcome")).to_contain_text(shown)
        orders = b"order_id,item,quantity,price\n1,Tea,2,4\n2,Bun,3,6\n"
        page.locator("[type=file]").set_input_files(
            {"name": "o.csv", "mimeType": "text/csv", "buffer": orders}
        )
        press(page, "Ask a question")
        ask(page, "/show sales")
        press(page, "For the whole line")
        expect(last(page)).to_contain_text("10.00")
        expect(page.get_by_role("button", name="For the whole line")).to_have_count(0)
        assert not endpoint.requests


def test_an_answer_is_steered_saved_and_pinned_on_a_phone(mugs, visit):
    page = visit(mugs, viewport={"width": 360, "height": 700}, has_touch=True)
    with page.expect_download() as download:
        ask(page, '/show sales by product where "japan" as excel')
    assert download.value.suggested_filename == "sales-by-product-in-japan.xlsx"
    assert downloaded(page, "Download as Excel").startswith(b"PK")
    last(page).get_by_label("Measure").select_option(label="Orders")
    expect(page.locator(".exchange:has(footer) .question").last).to_have_text("Orders by product in Japan")
    last(page).get_by_label("By", exact=True).select_option(label="Nothing")
    expect(last(page).locator(".prose")).to_contain_text("2 orders")
    last(page).get_by_role("button", name="Remove the filter In Japan").click()
    expect(last(page).locator(".prose")).to_contain_text("4 orders")
    last(page).get_by_role("button", name="Filter").click()
    page.keyboard.type("teapot\n")
    expect(last(page).locator(".prose")).to_contain_text("Teapot")
    assert page.locator(".scroller").evaluate("node => node.scrollWidth") <= 360
    heights = (
        last(page)
        .locator("button:not(.citation):visible")
        .evaluate_all("all => all.map(b => b.offsetHeight)")
    )
    assert min(heights) >= 44

    last(page).get_by_role("button", name="Pin").click()
    page.get_by_label("Threshold").select_option("<")
    page.get_by_label("Limit").fill("3")
    press(page, "Pin it")
    expect(page.locator("#toast")).to_contain_text("Pinned")
    page.keyboard.press("Control+k")
    expect(page.locator(".pin .badge")).to_have_text("Crossed")
    press(page, "Unpin")
    expect(page.locator(".pin")).to_have_count(0)
    assert not mugs.endpoint.requests


def test_a_dropped_folder_is_corrected_in_the_data_check(serve, home, tmp_path, visit):
    dropped, folder = tmp_path / "downloads" / "2026", tmp_path / "shop"
    dropped.mkdir(parents=True)
    folder.mkdir()
    (dropped / "o.csv").write_text(
        "order_id,date,item,quantity,boxes,price\n1,01/02/2026,Tea,2,1,4\n2,03/02/2026,Bun,3,5,6\n"
    )
    with Endpoint() as endpoint:
        page = visit(serve(team_on(endpoint, home, shop=folder)))
        expect(page.get_by_text("What to download")).to_be_visible()
        session = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(dropped.parent)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})
        check = page.locator(".sheet")
        expect(check).to_contain_text("How are dates written in o.csv?")
        assert "shop.toml" not in check.inner_text()
        press(page, "Day first: 31/12")
        expect(check).to_contain_text("from 1 February 2026")
        press(page, "For the whole line")
        expect(check).to_contain_text("Sales 10.00")
        page.reload()
        press(page, "For one unit")
        expect(check).to_contain_text("Sales 26.00")
        page.get_by_text("What each column means").click()
        page.get_by_label("Quantity").select_option(label="boxes (o.csv)")
        expect(check).to_contain_text("Sales 34.00")
        page.locator(".control", has_text="Quantity").get_by_role("button", name="Undo").click()
        expect(check).to_contain_text("Sales 26.00")

        (folder / "shop.toml").write_text("curency = 3")
        page.reload()
        expect(page.get_by_text("For whoever runs the server")).to_be_visible()
        assert "shop.toml" not in page.locator("main").inner_text()


def test_a_draft_is_copied(mugs, visit):
    page = visit(mugs, permissions=["clipboard-read", "clipboard-write"])
    ask(page, '/order "4" ask status ; draft')
    press(page, "Copy the reply")
    expect(page.get_by_text("Copied")).to_be_visible()
    [thread] = mugs.http.get("/api/threads").json()
    [turn] = mugs.http.get(f"/api/threads/{thread['name']}").json()["turns"]
    assert page.evaluate("navigator.clipboard.readText()") == turn["draft"] != ""


def test_a_colleague_s_turn_is_seen_as_it_runs_and_before_a_follow_up(desk, serve, visit):
    gate = Gate()
    server = serve(desk(lambda _: plan(("orders", "the order")), workers={"orders": Stub(gate)}).team)
    with server.streaming("First?", thread="t"):
        page = visit(server, "#ask/t")
        expect(page.locator(".checklist .running")).to_contain_text("the order")
        gate.opened = True
        expect(last(page)).to_contain_text("Found it.")
    box = page.get_by_role("textbox", name="Question")
    box.fill("Who bought it?")
    page.get_by_role("link", name="New question").click()
    expect(box).to_have_value("")
    page.route("**/threads/t?last=1", lambda route: route.abort())  # so that only asking can find out
    page.go_back()
    expect(box).to_have_value("Who bought it?")
    server.ask("Another order?", thread="t")
    box.press("Enter")
    expect(page.locator(".question")).to_have_text(["First?", "Another order?"])
    expect(box).to_have_value("Who bought it?")
