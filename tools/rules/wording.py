"""The patterns of wording.toml and messages.toml, by name."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files


@cache
def _entries() -> dict[str, list[str]]:
    paths = (files(__package__) / name for name in ("wording.toml", "messages.toml"))
    raw = tomllib.loads("\n".join(path.read_text(encoding="utf-8") for path in paths))
    return {name: [entry] if isinstance(entry, str) else entry for name, entry in raw.items()}


def _expanded(text: str) -> str:
    return re.sub(r"\{([a-z ]+)\}", lambda name: f"(?:{pattern(name[1]).pattern})", text)


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile("|".join(map(_expanded, _entries()[name])), re.IGNORECASE)


def says(name: str, *texts: str) -> re.Match[str] | None:
    return next(filter(None, map(pattern(name).search, texts)), None)


def captured(name: str, text: str) -> Iterator[str]:
    """What each pattern of the name captures. Their matches may overlap."""
    return (found[1] for each in _entries()[name] for found in re.finditer(f"(?i){_expanded(each)}", text))
