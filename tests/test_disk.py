"""A home that is full, read-only or damaged."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.command_line import MAIN, remembering
from tests.tea_shop import FILES

ORDER = "ask", "Order 1002?", "--worker", "orders", "--thread", "t"
REMEMBER = "ask", "Remember that tea is exempt from tax"


@pytest.fixture
def small_disk(home):
    """The home is a file system of its own."""
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", home], capture_output=True
    ).returncode:
        pytest.skip("only root on Linux can mount a small disk")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


@contextmanager
def filled(disk, but=0):
    room = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(max(room.f_bavail * room.f_frsize - but, 0)))
    yield
    (disk / "filler").unlink()


def explained(run):
    """As an error, or as the reason why a task failed."""
    said = run.stdout + run.stderr
    return "STOREDESK_HOME" in said and "TRACEBACK" not in said and "Errno" not in said


def kept(shop):
    return shop.run("threads", "show", "t", "--json").json, shop.run("notes", "--json").json


@pytest.mark.parametrize("room", [0, 40_000])
def test_a_full_disk_is_explained_and_harms_nothing(small_disk, shop, room):
    shop.run(*ORDER)
    shop.script(remembering).run(*REMEMBER)
    before = kept(shop)
    with filled(small_disk, but=room):
        assert [thread["name"] for thread in shop.run("threads", "--json").json["threads"]] == ["t"]
        assert explained(shop.run(*ORDER))
        shop.write("orders.csv", FILES["orders.csv"].replace("pending", "delivered"))
        assert explained(shop.run("order", "1002"))
        if not room:
            assert explained(shop.run("ask", "Remember that gift cards are not revenue"))
            assert explained(shop.run("search", "returns"))
            assert explained(shop.run("ask", "Returns?", "--worker", "policy"))
    assert kept(shop) == before
    answer = shop.run(*ORDER, "--json").json
    assert answer["turn"] == 2 and "delivered" in answer["answer"]
    assert shop.run("search", "returns", "--json").json["passages"]


def without_privileges(*arguments):
    """root obeys file modes like any other user once it lacks these capabilities."""
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    return subprocess.run([*drop, *MAIN, *arguments], capture_output=True, text=True, timeout=120)


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path, mode in modes.items():
        path.chmod(mode)


def test_a_read_only_home_is_explained_and_harms_nothing(shop, home):
    with read_only(home):
        assert explained(without_privileges("order", "1002", "--shop", shop.folder))
    shop.script(remembering).run(*ORDER)
    before = kept(shop)
    with read_only(home):
        for command in (ORDER, REMEMBER, ("search", "returns")):
            run = without_privileges(*command, "--shop", shop.folder)
            assert run.returncode == 1 and explained(run), run.stderr
    assert kept(shop) == before


def test_everything_stored_is_for_its_owner_alone(shop, home):
    os.environ["STOREDESK_CACHE_REPLIES"] = "on"
    shop.add_tool("def run(): ...")
    shop.script(remembering)
    for command in (ORDER, REMEMBER, ("ask", "Hi"), ("search", "returns")):
        assert shop.run(*command).code == 0
    assert {"trusted", "threads", "notes.json", "replies", "index"} <= {path.name for path in home.rglob("*")}
    assert not [path for path in home.rglob("*") if path.stat().st_mode & 0o077]


def test_a_home_that_is_a_file_is_explained(shop, home):
    (home / "file").touch()
    assert explained(shop.run(*ORDER, env={"STOREDESK_HOME": str(home / "file")}))


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
@pytest.mark.parametrize("pattern", ["*.duckdb", "*.json", "*.npz"])
def test_cache_files_that_are_cut_short_are_made_again(shop, home, pattern, share):
    def found():
        return shop.run("search", "shipping cost", "--json").json, shop.run("order", "1002", "--json").json

    first = found()
    files = list(home.glob(f"shops/*/cache/**/{pattern}"))
    assert files
    for path in files:
        os.truncate(path, int(path.stat().st_size * share))
    assert found() == first
