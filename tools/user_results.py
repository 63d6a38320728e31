"""Whatever a user's tool returns, as evidence."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from tools.evidence import MAX_EVIDENCE_ROWS, Cell, Evidence
from tools.user_tool import UserToolError

ROWS_IN_TEXT = 10
MAX_CHARACTERS = 4000


def evidence_from(value: object, source: str, schema: type[BaseModel] | None = None) -> list[Evidence]:
    """None, or anything empty, means that nothing was found. Zero and False are findings."""
    items: list[Any] = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, Evidence) for item in items):
        return items
    data = _plain(value)
    if data is None or data in ([], {}) or (isinstance(data, str) and not data.strip()):
        return []
    if schema:
        data = [_fitted(item, schema) for item in data] if isinstance(data, list) else _fitted(data, schema)
    records = data if isinstance(data, list) else [data]
    if all(isinstance(record, dict) for record in records):
        return [_table(records, source)]
    text = _listed([_words(item) for item in records[:ROWS_IN_TEXT]], len(records))
    return [Evidence(kind="value", source=source, text=text)]


def _plain(value: Any) -> Any:
    """The value as strict JSON. Any library's missing value becomes null."""
    import numpy as np

    pd = sys.modules.get("pandas")  # optional, and already imported by any tool that returns its types
    match value:
        case _ if pd and isinstance(value, pd.DataFrame):
            labelled = any(value.index.names)  # as after a groupby
            return _plain(value.reset_index(drop=not labelled).to_dict("records"))
        case _ if isinstance(value, Mapping) or (pd and isinstance(value, pd.Series)):
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case float():
            return float(f"{value:.15g}") if math.isfinite(value) else None
    if value is None or (pd and (value is pd.NA or value is pd.NaT)):
        return None
    if type(value) in (str, int, bool):
        return value
    return _plain(to_jsonable_python(value, fallback=str, bytes_mode="base64"))


def _fitted(data: object, schema: type[BaseModel]) -> dict[str, Any]:
    """Keys that the schema does not name are dropped, so it also decides what a model may see."""
    try:
        return _plain(schema.model_validate(data))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, p['loc']))} {p['msg']}".strip() for p in error.errors()[:3])
        raise UserToolError(f"The tool's result does not fit {schema.__name__}: {problems}.") from None


def _table(records: list[dict[str, Any]], source: str) -> Evidence:
    columns = list(dict.fromkeys(key for record in records[:MAX_EVIDENCE_ROWS] for key in record))
    return Evidence(
        kind="rows",
        source=source,
        text=_listed([_words(record) for record in records[:ROWS_IN_TEXT]], len(records)),
        columns=columns,
        rows=[[_cell(record.get(column)) for column in columns] for record in records[:MAX_EVIDENCE_ROWS]],
        total_rows=len(records),
    )


def _cell(value: Any) -> Cell:
    return _words(value) if isinstance(value, dict | list) else value


def _words(value: Any, nested: bool = False) -> str:
    if isinstance(value, dict):
        parts = [f"{key}: {_words(item, True)}" for key, item in value.items() if item is not None]
    elif isinstance(value, list):
        parts = [_words(item, True) for item in value]
    else:
        return ("yes" if value else "no") if isinstance(value, bool) else str(value)
    return f"({'; '.join(parts)})" if nested else "; ".join(parts)


def _listed(lines: list[str], total: int) -> str:
    text = lines[0] if total == 1 else "\n".join(f"- {line}" for line in lines)
    if len(text) > MAX_CHARACTERS:
        # Cut at a space, since half a number would be a wrong one.
        text = text[:MAX_CHARACTERS].rsplit(None, 1)[0] + " … (shortened)"
    return f"{text}\nThe first {len(lines)} of {total:,} are shown." if total > len(lines) else text
