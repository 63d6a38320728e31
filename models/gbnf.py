"""A GBNF grammar as a regular expression, to test a text without a model."""

import json

import regex

_PART = regex.compile(r'"(?:\\.|[^"\\])*"|\[[^\]]*\]|\{[\d,]+\}|[a-z][\w-]*|\S')


def pattern_of(grammar: str) -> "regex.Pattern[bytes]":
    """Over UTF-8, since a token may end inside a character. Takes one rule a line, and ASCII classes."""
    rules = (line.split(" ::= ", 1) for line in grammar.split("\n") if line)
    groups = (f"(?<{name.replace('-', '_')}>{_PART.sub(_translated, body)})" for name, body in rules)
    return regex.compile(f"(?x)(?(DEFINE){''.join(groups)})(?&root)".encode())


def _translated(match: "regex.Match[str]") -> str:
    part = match[0]
    if part[0] == '"':
        return "(?:" + "".join(f"\\x{byte:02x}" for byte in json.loads(part).encode()) + ")"
    return f"(?&{part.replace('-', '_')})" if part[0].isalpha() else part.replace("(", "(?:")
