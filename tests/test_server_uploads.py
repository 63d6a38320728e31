"""Files that are added through the server."""

import io
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from app.server.limits import Limits
from app.settings import SAMPLE_SHOP
from tests.endpoint import Endpoint
from tests.served import MUGS, team_on


def put(server, name, content, **params):
    return server.http.put(f"/api/files/{quote(name, safe='')}", content=content, params=params)


def zipped(files):
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def held(folder):
    return {path.name for path in folder.iterdir()}


def test_a_file_on_the_sample_shop_starts_the_user_s_own(sample, home):
    before = held(SAMPLE_SHOP)
    assert put(sample, "orders.csv", MUGS["orders.csv"]).json()["added"] == ["orders.csv"]
    assert sample.ask("/show sales").json()["evidence"][0]["rows"] == [[121.5]]
    assert sample.http.get("/api/shop").json()["folder"] == str(home / "my-shop")
    assert held(SAMPLE_SHOP) == before


def test_nothing_is_overwritten_without_asking(mugs):
    assert put(mugs, "stock.csv", MUGS["stock.csv"]).json()["added"] == ["stock.csv"]
    both = zipped({"new.md": "Hello", "stock.csv": "other"})
    assert put(mugs, "both.zip", both).json()["existing"] == ["stock.csv"]
    assert held(mugs.folder) == set(MUGS)
    assert put(mugs, "both.zip", both, existing="keep").json()["added"] == ["new.md", "stock (2).csv"]
    assert (mugs.folder / "stock.csv").read_text() == MUGS["stock.csv"]
    put(mugs, "stock.csv", "newer", existing="replace")
    assert (mugs.folder / "stock.csv").read_text() == "newer"


def test_only_tables_and_documents_arrive_and_only_in_the_folder(mugs):
    for name in ("shop.toml", ".env", "tool.py", "../up.csv", "..\\up.csv", "C:up.csv", "a" * 300 + ".csv"):
        assert put(mugs, name, "x", existing="replace").status_code == 422, name
    files = dict.fromkeys(("shop.toml", "a/.env", "a/tool.py", "../up.csv", "2025/o.csv", "2026/o.csv"), "x")
    upload = put(mugs, "all.zip", zipped(files), existing="replace").json()
    assert upload["added"] == ["up.csv", "2025-o.csv", "2026-o.csv"]
    assert upload["skipped"] == ["shop.toml", "tool.py"]
    assert held(mugs.folder) == {*MUGS, *upload["added"]} and held(mugs.folder.parent) == {"mugs"}
    assert (mugs.folder / "shop.toml").read_text() == MUGS["shop.toml"]


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("a.csv", b"x" * 2_000_000, 200),
        ("a.csv", b"x" * 2_000_001, 413),
        ("a.csv", iter([b"x" * 1_500_000] * 2), 413),
        ("a.zip", zipped({"a.csv": "x" * 2_000_001}), 422),
        ("a.zip", b"not a zip", 422),
    ],
    ids=["at the limit", "past it", "of no stated length", "unpacked", "damaged"],
)
def test_sizes_are_limited_and_a_refused_file_leaves_nothing(serve, home, tmp_path, name, content, status):
    with Endpoint() as endpoint:
        server = serve(team_on(endpoint, home, shop=tmp_path), limits=Limits(upload_bytes=2_000_000))
    assert put(server, name, content).status_code == status
    assert held(tmp_path) == ({name} if status == 200 else set())
