"""`python -m training.check [FILE ...]` prints the bad examples, and counts the good ones by kind."""

import json
import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import regex

from training import bank
from training.bank import Example
from workers.requests.grammar import EDIT, REPORT, grammar
from workers.requests.syntax import parse

_GBNF_PART = re.compile(r'"(?:\\.|[^"\\])*"|\[[^\]]*\]|\{[\d,]+\}|[a-z][\w-]*|\S')


@cache
def language(mode: str) -> "regex.Pattern[str]":
    """The reader's grammar as a regular expression, with any words between quotes."""

    def translated(part: str) -> str:
        if part[0] == '"':
            return f"(?:{regex.escape(json.loads(part))})"
        return f"(?&{part.replace('-', '_')})" if part[0].isalpha() else "(?:" if part == "(" else part

    lines = (line.split(" ::= ") for line in grammar("", mode).splitlines() if line)
    rules = {name: "".join(map(translated, _GBNF_PART.findall(body))) for name, body in lines}
    rules["text"] = '"[^"]+"'
    groups = "".join(f"(?<{name.replace('-', '_')}>{body})" for name, body in rules.items())
    return regex.compile(f"(?(DEFINE){groups})(?&root)")


def fault(example: Example) -> str:
    """What is wrong with the example, or nothing."""
    if not example.message:
        return "expected `message => steps`"
    mode = example.previous if example.previous in (REPORT, EDIT) else ""
    try:
        filled = example.filled(Random(0))
        parse(filled.steps)
        if filled.previous and not mode:
            parse(filled.previous)
    except ValueError as error:
        return str(error)
    if stray := filled.stray_words():
        return f'"{stray[0]}" is not in the message, nor quoted in the previous steps'
    if unknown := unknown_slot(example):
        return f"{unknown} is in the steps, but not before them"
    return "" if language(mode).fullmatch(f" {filled.steps}\n") else "the grammar does not allow these steps"


def unknown_slot(example: Example) -> str:
    given = example.previous + example.message
    return next((slot for slot in re.findall(r"\{\w+\}", example.steps) if slot not in given), "")


def main(files: list[Path]) -> int:
    kinds: Counter[str] = Counter()
    bad = 0
    for example in bank.read(files):
        if reason := fault(example):
            bad += 1
            print(f"{example.place}: {reason}\n    {example}")
        else:
            kinds[example.kind] += 1
    print(", ".join(f"{kind} {count}" for kind, count in kinds.most_common()))
    print(f"{kinds.total()} good, {bad} bad")
    return int(bad > 0)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
