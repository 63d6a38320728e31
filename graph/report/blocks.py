"""Tables, charts and the list of sources, which code draws from the evidence."""

import re
from collections.abc import Iterator
from hashlib import sha256

from graph.report import markdown
from tools import formats
from tools.analysis.period import bucket_name
from tools.chart import chart
from tools.evidence import Cell, Evidence, Receipt, is_number
from tools.result import names_an_id_or_year
from tools.workspace import Workspace
from workers.link.words import spoken

TABLE_ROWS, TREND_ROWS = 20, 31
GRAINS = ("day", "week", "month", "quarter", "year")


def caption_of(item: Evidence) -> str:
    """The caption says what was computed, which may differ from what the task asked."""
    return formats.capitalised(item.receipt.computed if item.receipt else "") or "Result"


def is_trend(item: Evidence) -> bool:
    return bool(item.rows) and _is_a_day(item.rows[0][0]) and item.columns[0].lower() in GRAINS


def chart_of(item: Evidence, workspace: Workspace) -> str:
    """Titled with its figure's name alone, as it stands under a caption. "" if there is nothing to draw."""
    drawing = chart(item.model_copy(update={"receipt": None, "columns": list(map(_label, item.columns))}))
    if not drawing:
        return ""
    path = f"charts/{sha256(drawing).hexdigest()[:12]}.svg"  # so that no version's chart replaces another's
    workspace.save(path, drawing)
    return f"![Chart of {item.id}]({path})"


def table_of(item: Evidence) -> str:
    is_latest = is_trend(item) and len(item.rows) == item.total_rows  # of a trend, the end matters most
    rows = item.rows[-TREND_ROWS:] if is_latest else item.rows[:TABLE_ROWS]
    places = [at for at in range(len(item.columns)) if any(row[at] is not None for row in rows)]
    if item.columns[:2] == ["Product", "Variant"] and all(str(row[0]) in str(row[1]) for row in rows):
        places.remove(0)
    numeric = [all(row[at] is None or is_number(row[at]) for row in rows) for at in places]
    cells = [[cell(item, row, at) for at in places] for row in rows]
    cut = f"\n\nThe {'last' if is_latest else 'first'} {len(rows)} of {item.total_rows:,} rows."
    return markdown.table([_label(item.columns[at]) for at in places], cells, numeric) + cut * (
        item.total_rows > len(rows)
    )


def comparison_of(item: Evidence) -> str:
    """Totals in two periods, with a row for each figure. "" for any other result."""
    if len(item.rows) != 1 or len(item.columns) % 3:
        return ""
    [row], lines = item.rows, []
    for at in range(0, len(row), 3):
        now, before = row[at : at + 2]
        change = (
            formats.change(now, before, _units(item)[at]) if is_number(now) and is_number(before) else "–"
        )
        lines.append(
            [item.columns[at].rpartition(", ")[0], cell(item, row, at), cell(item, row, at + 1), change]
        )
    periods = [name.rpartition(", ")[2] for name in item.columns[:2]]
    return markdown.table(["Figure", *periods, "Change"], lines, [False, True, True, True])


def cell(item: Evidence, row: list[Cell], at: int) -> str:
    value, column, unit = row[at], item.columns[at], _units(item)[at]
    if value is None:
        return "–"
    if _is_a_day(value):
        return bucket_name(str(value), column.lower() if column.lower() in GRAINS else "day")
    if unit in ("", formats.PERCENT, formats.DAYS) or not is_number(value):
        text = formats.figure(value, unit) if unit else formats.show(value, names_an_id_or_year(column))
        return text.removesuffix(".00") if "days" in column.lower() else text
    return formats.money(value, None if unit == "currency" else unit)


def source_of(item: Evidence) -> Iterator[str]:
    receipt = item.receipt or Receipt()
    about = [
        caption_of(item) if item.kind == "rows" else f"“{formats.show(item.text)}”",
        f"From {item.source}",
    ]
    about += [f"{formats.capitalised(name)}: {meaning}" for name, meaning in receipt.definitions.items()]
    sentences = " ".join(f"{part.rstrip('.')}." for part in [*about, *receipt.notes])
    yield f"- [{item.id}] {markdown.literal(sentences)}"
    if item.sql or item.code:
        yield markdown.code_block(item.sql or item.code, "  ")


def _units(item: Evidence) -> list[str]:
    return item.units or [""] * len(item.columns)


def _label(name: str) -> str:
    return formats.capitalised(spoken(name)) if re.fullmatch(r"\w+", name, re.ASCII) else name


def _is_a_day(value: Cell) -> bool:
    pattern = r"[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]00:00:00)?"
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))
