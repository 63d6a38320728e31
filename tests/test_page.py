"""The web page, in real Chromium."""

import io
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.browser import ask, downloaded, press
from tests.command_line import plan
from tests.crew import Stub, fact, step, whole
from tests.endpoint import Fault
from tests.mail import BOTH, mailer, sent
from tests.served import Gate
from tests.waiting import wait_until
from workers.worker import Call

ONE_TASK = plan(("orders", "the order"))


def answer(page):
    return page.locator(".card:has(footer) .prose").last


def test_a_suggestion_gives_a_chart_a_table_a_receipt_and_files(sample, visit):
    page = visit(sample)
    page.get_by_role("button", name="Top 5 products by sales").click()
    expect(page.get_by_role("img", name="Chart of")).to_be_visible()
    press(page, "Table")
    [thread] = sample.http.get("/api/threads").json()
    [evidence] = sample.http.get(f"/api/threads/{thread['name']}").json()["turns"][0]["evidence"]
    name, revenue = evidence["rows"][0][-2:]
    expect(page.locator("tbody tr").first).to_contain_text(f"{name}${revenue:,.2f}")
    assert name.encode() in downloaded(page, "CSV")
    assert downloaded(page, "Excel").startswith(b"PK")
    assert downloaded(page, "PNG").startswith(b"\x89PNG")
    press(page, "Source 1")
    definitions = " Formula: ".join(evidence["receipt"]["definitions"].values()).split(" Formula: ")
    for shown in (evidence["sql"], *definitions, "rows counted"):
        expect(page.get_by_role("dialog")).to_contain_text(shown)


def test_the_checklist_is_live_and_a_stopped_turn_goes_on(desk, serve, visit):
    gate, quick = Gate(), Stub()
    shop = desk(plan(("orders", "quick"), ("web", "slow")), "", workers={"orders": quick, "web": Stub(gate)})
    page = visit(serve(shop.team))
    ask(page)
    expect(page.locator(".checklist .done")).to_contain_text("Found quick.")
    expect(page.locator(".checklist .running")).to_contain_text("slow")
    press(page, "Stop")
    wait_until(lambda: gate.stopped)
    page.reload()
    expect(page.locator("#threads a")).to_have_text(["What happened?"])
    press(page, "Continue")
    expect(page.locator(".checklist .running")).to_contain_text("slow")
    expect(page.locator(".checklist .done")).to_contain_text("Found quick.")
    gate.opened = True
    expect(answer(page)).to_contain_text("Found it.")
    assert len(quick.briefs) == 1


def test_threads_run_side_by_side_and_are_kept_until_deleted(desk, serve, visit):
    gate = Gate("Slow answer.")
    workers = {"orders": Stub(), "web": Stub(gate)}
    page = visit(serve(desk(plan(("web", "a")), step(("orders", "b"), finish=True), workers=workers).team))
    ask(page, "First")
    wait_until(lambda: gate.waiting)
    page.get_by_role("link", name="New question").click()
    expect(page.locator(".welcome")).to_be_visible()
    page.get_by_label("Mode").select_option("supervisor")
    ask(page, "Second")
    expect(answer(page)).to_contain_text("Found b.")
    page.get_by_role("link", name="First").click()
    gate.opened = True
    expect(answer(page)).to_contain_text("Slow answer.")
    page.reload()
    assert b"Slow answer." in downloaded(page, "Export")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.locator("#threads a")).to_have_text(["Second"])
    page.go_back()
    expect(page.locator("#toast")).to_have_text("That thread has been deleted.")
    expect(page.locator(".welcome")).to_be_visible()


def test_a_plan_is_edited_before_it_runs(desk, serve, visit):
    shop = desk(plan(("policy", "a"), ("orders", "b", "t1")))
    page = visit(serve(shop.team))
    page.get_by_label("Review the plan").check()
    ask(page)
    press(page, "Remove task 1")
    page.get_by_label("Task 2", exact=True).fill("")
    press(page, "Run the plan")
    expect(page.locator("#toast")).to_contain_text("A task is empty")
    page.get_by_label("Task 2", exact=True).fill("my words")
    page.get_by_role("link", name="Reports").click()
    expect(page.get_by_text("None yet.")).to_be_visible()
    page.go_back()
    press(page, "Run the plan")
    expect(answer(page)).to_contain_text("Found my words.")
    assert not shop.workers["policy"].briefs


@pytest.mark.parametrize(("choice", "calls"), [("Allow", 1), ("Reject", 0)])
def test_a_call_waits_for_approval(desk, serve, visit, choice, calls):
    async def choose(worker, brief):
        return [Call(tool="refund", arguments={"amount": 5})]

    refunds = Stub(choose=choose)
    page = visit(serve(desk(plan(("refunds", "a")), workers={"refunds": refunds}).team))
    ask(page)
    expect(page.locator(".approval pre")).to_contain_text('"amount": 5')
    page.keyboard.press("Enter")  # a second Enter in a row must approve nothing
    press(page, choice)
    expect(answer(page)).to_be_visible()
    assert len(refunds.briefs) == calls


def test_two_people_on_the_page(desk, serve, visit, mode, monkeypatch):
    mail = mailer(monkeypatch, "b")
    server = serve(desk(whole(mode, *BOTH), "", workers={"mail": mail}).team)
    one = visit(server)
    one.get_by_label("Mode").select_option(mode)
    ask(one)
    expect(one.locator(".approval pre")).to_contain_text('"to": "a"')
    other = visit(server, "#" + one.url.partition("#")[2])
    for to, done in (("a", ["a"]), ("b", ["a", "b"])):
        for page in (one, other):
            expect(page.locator(".approval pre")).to_contain_text(f'"to": "{to}"')
        press(one, "Allow")
        expect(one.locator(".approval, .card footer")).to_be_visible()
        press(other, "Allow")
        expect(other.get_by_text("your decision changed nothing").first).to_be_visible()
        assert sent(mail) == done
        press(other, "Show the latest")
    expect(other.locator(".card:has(footer) .prose")).to_contain_text("Found b.")


def test_a_double_click_allows_one_call(desk, serve, visit, monkeypatch):
    mail = mailer(monkeypatch)
    page = visit(serve(desk(plan(*BOTH), "", workers={"mail": mail}).team))
    ask(page)
    press(page, "Allow")
    expect(page.locator(".approval pre")).to_contain_text('"to": "b"')
    page.get_by_role("button", name="Allow").dispatch_event("click", {"detail": 2})
    press(page, "Reject")
    expect(page.locator(".card footer")).to_be_visible()
    assert sent(mail) == ["a"]


def test_text_stays_text(desk, serve, visit):
    text = "<img src=x onerror=alert()> <b>bold</b> ![a](/a.png) [b](/b)"
    found = [
        fact(text, "rows", source=text, columns=[text, "n"], rows=[[text, 2], ["b", 1]], total_rows=2),
        fact("A page.", "web", source="javascript:alert()"),
    ]
    page = visit(serve(desk(ONE_TASK, workers={"orders": Stub(found)}).team))
    ask(page, text)
    press(page, "Table")
    for place in (".question", "th", "td", ".chip", "#threads a"):
        expect(page.locator(place).first).to_contain_text(text)
    expect(answer(page)).to_contain_text("<img src=x onerror=alert()> <b>bold</b>")
    press(page, "Source 2")
    expect(page.get_by_role("dialog")).to_contain_text("javascript:alert()")
    expect(page.locator("main img, main a, .prose b, dialog a")).to_have_count(0)


def test_it_works_by_keyboard_and_a_passage_opens_in_its_context(desk, serve, visit):
    quoted = fact(
        "Returns are free.", "passage", context="Pack it well.\n- **Returns** are free\n- Keep the slip"
    )
    page = visit(serve(desk(ONE_TASK, "Returns are free. [e1]", workers={"orders": Stub([quoted])}).team))
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    page.keyboard.type("Returns?\n")
    expect(answer(page)).to_be_visible()
    for _ in ("Copy", "steps", "source", "citation"):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("dialog mark")).to_have_text("- **Returns** are free")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Source 1")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()


def test_the_token_is_asked_for_and_a_failure_can_be_retried(desk, serve, visit):
    page = visit(serve(desk(Fault(401), ONE_TASK).team, token="secret"))
    for token in ("wrong", "secret"):
        expect(page.locator("#token-refused")).to_be_visible(visible=token == "secret")
        page.get_by_label("Access token").fill(token)
        press(page, "Sign in")
    ask(page)
    expect(page.locator(".card .notice")).to_contain_text("OPENAI_API_KEY")
    press(page, "Try again")
    expect(answer(page)).to_contain_text("Found the order.")
    press(page, "Sign out")
    expect(page.get_by_label("Access token")).to_be_visible()


def test_the_check_and_the_graphs_fit_a_phone_in_both_themes(sample, visit):
    page = visit(sample, viewport={"width": 360, "height": 700}, color_scheme="dark")
    nodes = [
        n for m in ("planner", "supervisor") for n in sample.http.get(f"/api/graph?mode={m}").json()["nodes"]
    ]
    for section, selector, count in (
        ("Data check", "details:has(> .table)", 6),
        ("Graph", ".node", len(nodes)),
    ):
        press(page, "Menu")
        page.get_by_role("link", name=section).click()
        expect(page.locator(selector)).to_have_count(count)
        assert page.locator(".scroller").evaluate("node => node.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")
    press(page, "Menu")
    press(page, "Theme: system")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_a_report_is_written_read_and_deleted(sample, visit):
    page = visit(sample, "#reports")
    page.get_by_label("Report to write").fill("/show sales by month")
    press(page, "Write it")
    expect(page.locator(".badge")).to_have_text("done")
    expect(page.locator(".paper img").first).to_be_visible()
    page.locator(".paper .citation").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("SELECT")
    assert b"<html" in downloaded(page, "HTML")
    text, chart = ZipFile(io.BytesIO(downloaded(page, "Markdown"))).namelist()
    assert (text, chart[-4:]) == ("report.md", ".svg")
    title = page.locator(".paper h1").inner_text()
    page.get_by_label("Change to make").fill('/rename "Second"')
    press(page, "Change it")
    page.get_by_text("Earlier versions").click()
    expect(page.locator(".paper h1")).to_have_text("Second")
    press(page, "Restore")
    expect(page.locator(".paper h1")).to_have_text(title)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text("None yet.")).to_be_visible()
