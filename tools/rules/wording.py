"""The patterns of wording.toml and messages.toml, by name."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files


@cache
def _tables() -> dict[str, str | list[str]]:
    paths = (files(__package__) / name for name in ("wording.toml", "messages.toml"))
    return tomllib.loads("\n".join(path.read_text(encoding="utf-8") for path in paths))


def entries(name: str) -> list[str]:
    return [entry] if isinstance(entry := _tables()[name], str) else entry


def _expanded(text: str) -> str:
    return re.sub(r"\{([a-z ]+)\}", lambda name: f"(?:{pattern(name[1]).pattern})", text)


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile("|".join(map(_expanded, entries(name))), re.IGNORECASE)


def says(name: str, *texts: str) -> re.Match[str] | None:
    return next(filter(None, map(pattern(name).search, texts)), None)


def captured(name: str, text: str) -> Iterator[str]:
    """What each pattern of the name captures. Their matches may overlap."""
    return (found[1] for each in entries(name) for found in re.finditer(f"(?i){_expanded(each)}", text))
