"""`python -m training.check [FILE ...]` prints the bad examples, and counts the good ones by kind."""

import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import regex

from models.gbnf import pattern_of
from training import bank
from training.bank import Example
from workers.requests.grammar import EDIT, REPORT, grammar
from workers.requests.syntax import parse


@cache
def language(mode: str) -> "regex.Pattern[bytes]":
    """The reader's grammar, with any words between quotes."""
    return pattern_of(re.sub(r"(?m)^text ::= .*", lambda _: r'text ::= "\"" [^"]+ "\""', grammar("", mode)))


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
    return (
        ""
        if language(mode).fullmatch(f" {filled.steps}\n".encode())
        else "the grammar does not allow these steps"
    )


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
