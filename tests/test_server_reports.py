"""Report jobs over HTTP."""

from app.server.limits import Limits
from app.server.outline import outline
from app.settings import Settings
from app.store.jobs import Jobs
from tests.endpoint import HANG, Endpoint
from tests.served import team_on
from tests.waiting import wait_until


def test_jobs_are_limited_and_can_be_cancelled_resumed_and_deleted(serve, home):
    with Endpoint(lambda _: HANG) as endpoint:
        http, asked = serve(team_on(endpoint, home), limits=Limits(jobs=1)).http, {"request": "Our sales"}
        job = f"/api/jobs/{http.post('/api/jobs', json=asked).json()['id']}"
        try:
            assert http.post("/api/jobs", json=asked).status_code == 429
            assert http.get(f"{job}/report").status_code == 404
            changed = http.post(f"{job}/requests", json={"request": "Add top customers"})
            assert changed.json()["waiting"] == ["Our sales", "Add top customers"]
            wait_until(lambda: endpoint.requests)
            assert http.delete(job).status_code == 409
            http.post(f"{job}/cancel")
            wait_until(lambda: http.get(job).json()["status"] == "cancelled")
            assert http.post(f"{job}/resume").json()["status"] in ("queued", "running")
        finally:
            http.post(f"{job}/cancel")
        wait_until(lambda: http.get(job).json()["status"] == "cancelled")
        assert http.delete(f"{job}/requests").json()["waiting"] == []


def test_versions_are_listed_and_restored(serve, home, storedesk):
    for request in ("/show units by category", '/rename "Second"'):
        storedesk("report", request, "--thread", "j")
    with Endpoint() as endpoint:
        http = serve(team_on(endpoint, home)).http
    second, first = http.get("/api/jobs/j/versions").json()
    assert (second["version"], second["title"]) == (2, "Second")
    assert http.post("/api/jobs/j/versions/1/restore").json()["title"] == first["title"]
    assert http.post("/api/jobs/j/versions/7/restore").status_code == 422
    assert http.get("/api/jobs/other/versions").status_code == 404


def test_only_a_jobs_own_files_are_served_and_only_as_downloads(serve, home):
    jobs = Jobs(Settings(home=home))
    jobs.folder(jobs.submit("Our sales", "j").id).workspace.write("notes/a.html", "<b>Hi</b>")
    with Endpoint() as endpoint:
        http = serve(team_on(endpoint, home)).http
    file = http.get("/api/jobs/j/files/notes/a.html")
    assert (file.text, file.headers["content-type"]) == ("<b>Hi</b>", "application/octet-stream")
    assert file.headers["content-disposition"].startswith("attachment")
    for path in ("j/files/%2e%2e/job.json", "j/files/absent.md", "other/files/notes/a.html", "other"):
        assert http.get(f"/api/jobs/{path}").status_code == 404
    assert http.delete("/api/jobs/j").status_code == 204
    assert http.get("/api/jobs").json() == []


def test_html_and_links_in_a_report_stay_text():
    text = "<script>a()</script> [b](https://other.test) <https://other.test> [e1]"
    [paragraph] = outline(text)
    assert (paragraph.tag, "".join(paragraph.children)) == ("p", text)
