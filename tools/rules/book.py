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
from tools.rules.rule import FAULTY, STARTS, Length, Rule
from tools.rules.scopes import telling
from tools.rules.wording import says

_FILE = "rules.json"
_writing = threading.Lock()


def rules_of(shop: Shop, library: Library) -> list[Rule]:
    """Those that are switched off too."""
    corrections = _corrections(shop)
    found = (rule for passage in library.passages() for rule in rules_in(passage))
    once = {(rule.id, rule.headings[-1:], rule.scopes): rule for rule in found}
    # Of two clauses that agree, the one in the document on that subject is cited.
    ranked = sorted(once.values(), key=lambda rule: not says(f"about {rule.topic}", rule.source))
    rules = [_corrected(_widened(rule, ranked), corrections.get(rule.id, {})) for rule in ranked]
    general = [rule for rule in reversed(rules) if rule.start and not (rule.scopes or rule.off)]
    starts = {rule.topic: rule.start for rule in general}
    # "14 days for electronics" runs from the same day as the shop's usual window.
    return [
        replace(r, start=starts.get(r.topic) or _start_beside(r, rules)) if r.length and not r.start else r
        for r in rules
    ]


def _start_beside(rule: Rule, rules: list[Rule]) -> str:
    """A section may say only once from which day its windows run."""
    beside = (r for r in rules if (r.source, r.topic) == (rule.source, rule.topic) and FAULTY not in r.scopes)
    starts = {r.start for r in beside if r.start and not r.off}
    return starts.pop() if len(starts) == 1 else ""


def _widened(rule: Rule, rules: list[Rule]) -> Rule:
    """ "Devices may be returned within 15 days" is the usual window, where no other is."""
    if rule.kind != "window" or not (named := [word for scope in rule.scopes for word in telling(scope)]):
        return rule
    others = [r for r in rules if (r.topic, r.kind) == (rule.topic, "window") and r != rule]
    rivals = [r for r in others if FAULTY not in r.scopes]
    is_wide = all(says("wares", word) or (says("sold as", word) and not rivals) for word in named)
    has_usual = any(not (r.scopes or r.season or r.is_conditional) for r in rivals)
    return replace(rule, scopes=()) if is_wide and not has_usual else rule


def listing(shop: Shop, library: Library) -> list[dict[str, Any]]:
    return [
        {
            "id": r.id,
            "rule": str(r),
            "kind": r.kind,
            "source": r.source,
            "clause": r.clause,
            "corrected": r.corrected,
            "off": r.off,
        }
        for r in rules_of(shop, library)
        if r.kind != "aside"
    ]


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
        raise ShopError(
            f"There is no rule {rule_id}. Its clause may have changed: `storedesk rules` lists them."
        )
    given = {key: value for key, value in changes.items() if value is not None}
    _corrected(rule, given)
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
        if key == "length" and rule.kind != "fee":
            rule = replace(rule, kind="window", length=_length(str(value)), until=None)
        elif key == "start" and rule.kind == "window":
            if value not in STARTS:
                raise ShopError(f"A window runs from one of: {', '.join(STARTS)}.")
            rule = replace(rule, start=value)
        elif key == "scope":
            rule = replace(rule, scopes=(str(value).strip(),) if str(value).strip() else (), headings=())
        elif key == "fee" and rule.kind == "fee":
            if not (
                found := re.fullmatch(r"(\d\d?(?:\.\d+)?) ?%|[$£€]?(\d{1,6}(?:\.\d\d?)?)", str(value).strip())
            ):
                raise ShopError("Write the fee as 10% or 6.50.")
            rule = replace(rule, percent=float(found[1] or 0), amount=float(found[2] or 0))
        else:
            raise ShopError(f"Rule {rule.id} ({rule}) has no {key} to correct.")
        rule = replace(rule, corrected=True, is_conditional=False)
    return rule


def _length(text: str) -> Length:
    if not (found := LENGTH.fullmatch(text.strip())):
        raise ShopError("Write the length as 45 days, 10 business days, 18 months or lifetime.")
    return length_of(found)
