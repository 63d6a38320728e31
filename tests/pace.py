"""What keeps the suite quick. None of it changes a result."""

import gc
import os
import shutil
from functools import cache

import pytest

# Without this, each of the many processes that the tests start may compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if "PYTEST_XDIST_WORKER" in os.environ:  # there is a test on every core already
    os.environ.setdefault("OMP_THREAD_LIMIT", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000, 2, 2)  # as the command does

_loaded_homes = {}


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One worker more than the cores, since many tests wait for a timeout, a server or the disk."""
    return (yield) + ("PYTEST_XDIST_AUTO_NUM_WORKERS" not in os.environ)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Modules and tests last for the whole run, so the garbage collector need not search them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _matcher_runs_once_for_each_input():
    """Each test indexes its documents anew, and most have the same ones."""
    from models.matcher import Matcher

    encode = Matcher._encode
    remembered = cache(lambda matcher, texts: encode(matcher, list(texts)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Matcher, "_encode", lambda matcher, texts: remembered(matcher, tuple(texts)))
        yield


@pytest.fixture
def preload(storedesk, home, tmp_path_factory):
    """`preload(folder)` puts that shop's tables in this test's cache. They are built once for all tests."""

    @cache
    def preload(folder):
        version = frozenset((path, path.stat().st_ctime_ns) for path in folder.iterdir())
        if version not in _loaded_homes:
            loaded = tmp_path_factory.mktemp("loaded")
            assert (
                storedesk("query", "SELECT 1", "--shop", folder, env={"STOREDESK_HOME": str(loaded)}).code
                == 0
            )
            _loaded_homes[version] = loaded
        shutil.copytree(_loaded_homes[version], home, dirs_exist_ok=True)

    return preload
