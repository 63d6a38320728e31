"""A shop's rules as its documents now state them, with the user's corrections."""

import json
import re
import threading
from dataclasses import replace
from typing import Any

from data.errors import ShopError
from data.shop import Shop
from data.storage import disk_errors, write_atomically
from index.library import Library
from tools.rules.extract import rules_in
from tools.rules.quantities import LENGTH, length_of
from tools.rules.rule import FAULTY, STARTS, Rule
from tools.rules.scopes import key_words
from tools.rules.wording import says

_FILE = "rules.json"
_FEE = re.compile(r"(\d\d?(?:\.\d+)?) ?%|[$£€]?(\d{1,6}(?:\.\d\d?)?)")
_writing = threading.Lock()


def rules_of(shop: Shop, library: Library) -> list[Rule]:
    """Every rule, including those that are switched off."""
    corrections = _corrections(shop)
    found = (rule for passage in library.passages() for rule in rules_in(passage))
    once = {(rule.id, rule.headings[-1:], rule.scopes): rule for rule in found}
    # Of two clauses that agree, the one in the document on that subject is cited.
    ranked = sorted(once.values(), key=lambda rule: not says(f"about {rule.topic}", rule.source))
    rules = [_corrected(_widened(rule, ranked), corrections.get(rule.id, {})) for rule in ranked]
    return [replace(r, start=_implied_start(r, rules)) if r.length and not r.start else r for r in rules]


def _implied_start(rule: Rule, rules: list[Rule]) -> str:
    """A window that names no starting day takes that of the usual window, or else that of its section."""
    stated = [r for r in rules if r.topic == rule.topic and r.start and not r.off]
    beside = {r.start for r in stated if r.source == rule.source and FAULTY not in r.scopes}
    return next((r.start for r in stated if not r.scopes), beside.pop() if len(beside) == 1 else "")


def _widened(rule: Rule, rules: list[Rule]) -> Rule:
    """Makes a window for a broad word such as "devices" the usual one, if the shop states no other."""
    if rule.kind != "window" or not (named := [word for scope in rule.scopes for word in key_words(scope)]):
        return rule
    windows = (r for r in rules if (r.topic, r.kind) == (rule.topic, "window") and r != rule)
    rivals = [r for r in windows if FAULTY not in r.scopes]
    is_wide = all(says("any goods", w) or (says("broad kind of goods", w) and not rivals) for w in named)
    has_usual = any(not (r.scopes or r.season or r.is_conditional) for r in rivals)
    return replace(rule, scopes=()) if is_wide and not has_usual else rule


def listing(shop: Shop, library: Library) -> list[dict[str, Any]]:
    keys = ("kind", "source", "clause", "corrected", "off")
    rules = (rule for rule in rules_of(shop, library) if rule.kind != "aside")
    return [{"id": rule.id, "rule": str(rule)} | {key: getattr(rule, key) for key in keys} for rule in rules]


def listed_lines(rules: list[dict[str, Any]]) -> list[str]:
    lines = []
    for rule in rules:
        mark = " (switched off)" if rule["off"] else " (corrected)" if rule["corrected"] else ""
        lines += [f"{rule['id']}  {rule['rule']}{mark}", f"        {rule['source']}: “{rule['clause']}”"]
    return lines


def correct(
    shop: Shop, library: Library, rule_id: str, reset: bool = False, **changes: str | bool | None
) -> Rule:
    """Changes: `off`, `length` ("45 days"), `start`, `scope` (empty for all), `fee` ("10%", "6.50")."""
    rule = next((rule for rule in rules_of(shop, library) if rule.id == rule_id), None)
    if rule is None:
        hint = "Its clause may have changed: `storedesk rules` lists them."
        raise ShopError(f"There is no rule {rule_id}. {hint}")
    given = {key: value for key, value in changes.items() if value is not None}
    _corrected(rule, given)  # refuses a bad change before anything is stored
    with _writing, disk_errors(shop.state):
        kept = _corrections(shop)
        kept[rule_id] = ({} if reset else kept.get(rule_id, {})) | given
        write_atomically(shop.state / _FILE, json.dumps(kept, indent=1).encode())
    return next(rule for rule in rules_of(shop, library) if rule.id == rule_id)


def _corrections(shop: Shop) -> dict[str, dict[str, Any]]:
    path = shop.state / _FILE
    try:
        return {key: dict(value) for key, value in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError, AttributeError):  # going on would apply what was switched off
        raise ShopError(f"{path} cannot be read. Mend it, or delete it to drop your corrections.") from None


def _corrected(rule: Rule, changes: dict[str, Any]) -> Rule:
    for key, value in changes.items():
        if key == "off":
            rule = replace(rule, off=bool(value))
            continue
        text = str(value).strip()
        if key == "length" and rule.kind != "fee":
            if not (found := LENGTH.fullmatch(text)):
                raise ShopError("Write the length as 45 days, 10 business days, 18 months or lifetime.")
            rule = replace(rule, kind="window", length=length_of(found), until=None)
        elif key == "start" and rule.kind == "window":
            if value not in STARTS:
                raise ShopError(f"A window runs from one of: {', '.join(STARTS)}.")
            rule = replace(rule, start=value)
        elif key == "scope":
            rule = replace(rule, scopes=(text,) if text else (), headings=())
        elif key == "fee" and rule.kind == "fee":
            if not (found := _FEE.fullmatch(text)):
                raise ShopError("Write the fee as 10% or 6.50.")
            rule = replace(rule, percent=float(found[1] or 0), amount=float(found[2] or 0))
        else:
            raise ShopError(f"Rule {rule.id} ({rule}) has no {key} to correct.")
        rule = replace(rule, corrected=True, is_conditional=False)
    return rule
