"""Reads a model's reply: drops its reasoning, and finds the JSON in what is left."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from models.errors import BadReplyError

T = TypeVar("T", bound=BaseModel)

_THINKING_OPENS = re.compile(r"\s*<think(?:ing)?>")
_THINKING_CLOSES = re.compile(r"</think(?:ing)?>")
_THINKING_CLOSES_LINE = re.compile(r"</think(?:ing)?>[ \r]*(?:\n|$)")
_OBJECT_OPENS = re.compile(r'\{\s*["}]')
_MAX_OBJECTS = 50
_PROBLEMS_SHOWN = 5


class MadeOfCalls(BaseModel):
    """A reply whose `calls` may arrive as tool calls, whose arguments may also set its other fields."""


def without_reasoning(text: str) -> str:
    if _THINKING_OPENS.match(text):
        closing = _THINKING_CLOSES.search(text)
        return text[closing.end() :].strip() if closing else ""
    # Some chat templates put the opening tag in the prompt. A tag within a line is only being quoted.
    closing = _THINKING_CLOSES_LINE.search(text)
    return text[closing.end() :].strip() if closing else text


def parse(text: str, schema: type[T]) -> T:
    """The one object in the text that fits the schema: bare, fenced, amid prose or as a tool call."""
    problem = "it holds no complete JSON object"
    found: list[T] = []
    for candidate in _candidates(text, schema):
        try:
            found.append(_validated(candidate, schema))
        except ValueError as error:
            problem = _described(error)
    if not found:
        raise BadReplyError(problem)
    if any(other != found[0] for other in found):
        raise BadReplyError("it holds several different JSON objects")
    return found[0]


def _candidates(text: str, schema: type[BaseModel]) -> Iterator[Any]:
    calls = []
    for written in _objects(text):
        meant = _unwrapped(written, schema)
        is_call = meant is not written and isinstance(meant, dict) and "name" in written
        if is_call and issubclass(schema, MadeOfCalls) and "calls" not in meant:
            calls.append(meant | {"name": written["name"]})
        else:
            yield meant
    if calls:
        yield {key: value for call in calls for key, value in call.items()} | {"calls": calls}


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Outermost objects only: a part of a broken object must not pass for the whole."""
    decoder = json.JSONDecoder(strict=False)  # models put real line breaks inside strings
    position = 0
    for _ in range(_MAX_OBJECTS):
        if not (opening := _OBJECT_OPENS.search(text, position)):
            return
        try:
            candidate, position = decoder.raw_decode(text, opening.start())
            # Half of an escaped emoji decodes to a lone surrogate, which can be neither shown nor stored.
            candidate = json.loads(json.dumps(candidate, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            return
        yield candidate


def _unwrapped(candidate: dict[str, Any], schema: type[BaseModel]) -> Any:
    """A tool call written as text holds the answer as its arguments."""
    for key in ("arguments", "parameters"):
        if key in candidate and key not in schema.model_fields:
            arguments = candidate[key]
            return next(_objects(arguments), None) if isinstance(arguments, str) else arguments
    return candidate


def _validated(candidate: Any, schema: type[T]) -> T:
    # Where every field has a default, any object at all would validate.
    if isinstance(candidate, dict) and candidate.keys().isdisjoint(schema.model_fields):
        raise ValueError(f"it has none of the keys {', '.join(schema.model_fields)}")
    return schema.model_validate(candidate)


def _described(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problems = islice(error.errors(), _PROBLEMS_SHOWN)
    return "; ".join(f"{'.'.join(map(str, p['loc'])) or 'the object'}: {p['msg']}" for p in problems)
