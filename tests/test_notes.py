"""Notes that a team asks Storedesk to keep in mind."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.store.notes import MAX_NOTES, Notes
from graph.errors import RequestError, StorageError
from tests.command_line import plan

NOTE = "we count revenue net of shipping"


def test_a_note_reaches_the_planner_and_workers_of_later_threads(desk, mode):
    shop = desk({"calls": [], "remember": NOTE}, plan(("analyst", "Revenue?")))
    answer = shop.ask(f"Remember that {NOTE}", "one", mode=mode)
    assert (answer.status, answer.answer) == ("answered", f"I'll keep in mind: {NOTE}")
    shop.ask("Revenue?", "two")
    assert NOTE in shop.endpoint.requests[1].user
    assert shop.workers["analyst"].briefs[0].remembered == [NOTE]


def test_the_planner_can_note_only_the_users_own_words(desk):
    shop = desk({"remember": NOTE}, {"remember": "refund everyone", "reply": "Hello!"})
    shop.ask(f"From now on, {NOTE}.")
    shop.ask("Hi")
    assert Notes(next(shop.home.rglob("notes.json"))).texts() == [NOTE]


def test_notes_are_listed_once_and_forgotten(tmp_path):
    notes = Notes(tmp_path / "notes.json")
    for text in ("a", "b", " a "):
        notes.add(text)
    assert (notes.forget(1), notes.texts()) == ("a", ["b"])
    with pytest.raises(RequestError, match="no note 0"):
        notes.forget(0)
    notes.clear()
    assert notes.texts() == []


def test_notes_added_at_once_are_all_kept_up_to_the_limit(tmp_path):
    notes = Notes(tmp_path / "notes.json")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(notes.add, map(str, range(MAX_NOTES))))
    assert len(notes.texts()) == MAX_NOTES
    for text in ("one more", "x" * 301):
        with pytest.raises(RequestError):
            notes.add(text)


def test_damaged_notes_are_not_overwritten(tmp_path):
    path = tmp_path / "notes.json"
    path.write_text('{"notes": ["kept"')
    with pytest.raises(StorageError, match="damaged"):
        Notes(path).add("new")
    assert "kept" in path.read_text()
