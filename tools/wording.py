"""Values and rows in words."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from tools.evidence import Cell, is_number
from tools.formats import (
    DAYS,
    PERCENT,
    capitalised,
    count_words,
    figure,
    fitting,
    listed,
    money,
    show,
    with_full_stop,
)
from tools.result import Heading, Result

MAX_ROWS_SHOWN = 20
MAX_WORDS = 120
MAX_TITLE_WORDS = 45
SEE_RECEIPT = "computed as the receipt says"


def _shown(value: Cell, heading: Heading) -> str:
    if heading.unit and is_number(value):
        return figure(value, heading.unit) if heading.unit in (PERCENT, DAYS) else money(value, heading.unit)
    return show(value, heading.verbatim)


def word_result(result: Result) -> str:
    return "\n".join([_body(result), *result.warnings])


def _body(result: Result) -> str:
    title, headings = _title(result), result.headings
    lines = [_row(row, headings) for row in result.rows[:MAX_ROWS_SHOWN]]
    if result.total_rows > 1:
        shown = fitting([f"- {line}" for line in lines], MAX_WORDS - 6 - count_words(title, *result.warnings))
        if len(shown) < result.total_rows:
            title += f" (the first {len(shown)} of {result.total_rows:,} rows)"
        return "\n".join([f"{capitalised(title)}:", *shown])
    if len(headings) == 1:
        value = _shown(result.rows[0][0], headings[0])
        return with_full_stop(f"The {title}{',' if ', ' in title else ''} is {value}")
    if len(headings) == 2 and headings[1].figure and not headings[0].figure:
        subject, amount = (_shown(*pair) for pair in zip(result.rows[0], headings, strict=True))
        return capitalised(f"{title}: {subject}, with {amount}.")
    names = listed([heading.title for heading in headings])
    if title.endswith(SEE_RECEIPT) and all(heading.title in lines[0] for heading in headings):
        return with_full_stop(capitalised(lines[0]))
    if title.startswith(names) and all(
        heading.title in lines[0] for heading in headings[len(headings) > 2 :]
    ):
        title = title.removeprefix(names).strip(", ")  # the row says them again
        if title.count(" is ") == 1 and lines[0].startswith(f"{title.partition(' is ')[2]}: "):
            title = ""
    return with_full_stop(capitalised(f"{title}: {lines[0]}") if title else capitalised(lines[0]))


def _title(result: Result) -> str:
    """What was computed or, where that takes too long to say, the columns and the period."""
    receipt = result.receipt
    if count_words(receipt.computed) <= MAX_TITLE_WORDS:
        return receipt.computed
    names = ", ".join(heading.title for heading in result.headings[:4])
    names += " and more" if result.headings[4:] else ""
    filters = " and ".join(receipt.filters)
    if filters and count_words(names, filters) <= MAX_TITLE_WORDS:
        return f"{names} where {filters}"
    period = f" from {receipt.period[0]} to {receipt.period[1]}" if receipt.period else ""
    return f"{names}{period}, {SEE_RECEIPT}"


def _row(row: Sequence[Cell], headings: Sequence[Heading]) -> str:
    """What the row is about, then its values, which are named unless there is just one."""
    values = [_shown(*pair) for pair in zip(row, headings, strict=True)]
    if len(row) == 1:
        return values[0]
    keys = _leading_keys(row, headings)
    one_name = (
        len({h.column.table if h.column and h.column.role == "label" else h for h in headings[:keys]}) == 1
    )
    subject = (" " if one_name else ", ").join(values[:keys])
    if keys >= len(row) - 1:
        return ": ".join([subject, *values[keys:]])
    rest = ", ".join(_named(headings[keys:], values[keys:]))
    return f"{subject}: {rest}" if keys else rest


def _named(headings: Sequence[Heading], values: Sequence[str]) -> Iterator[str]:
    """Each value after its column's name. A first and a last name stay together."""

    def owner(pair: tuple[Heading, str]) -> object:
        column = pair[0].column
        return column.table if column and column.role == "label" and column.personal else id(pair[0])

    for table, group in groupby(zip(headings, values, strict=True), owner):
        named, parts = zip(*group, strict=True)
        yield f"{named[0].title if len(parts) == 1 else table} {' '.join(parts)}"


def _leading_keys(row: Sequence[Cell], headings: Sequence[Heading]) -> int:
    """How many of the first values say what they are without a column name."""
    grouped = any(heading.figure for heading in headings)
    for place, (value, heading) in enumerate(zip(row, headings, strict=True)):
        role = heading.column.role if heading.column else None
        is_group = grouped and not heading.figure and role not in ("measure", "flag")
        speaks_for_itself = (is_group and isinstance(value, str)) or role == "label"
        if not (speaks_for_itself or (place == 0 and len(row) == 2 and (is_group or role == "id"))):
            return place
    return len(row)
