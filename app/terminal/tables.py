"""Rows as aligned plain text."""

from collections.abc import Sequence

from rich.cells import cell_len

from app.terminal.console import inert

MAX_ALIGNED_WIDTH = 60  # a longer cell is shown whole, but does not widen its column


def aligned(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns of numbers are aligned right. Wide characters, as in Korean, count as two."""
    lines = [[_text(cell) for cell in row] for row in (columns, *rows)]
    for at in range(len(columns)):
        width = min(max(cell_len(line[at]) for line in lines), MAX_ALIGNED_WIDTH)
        numeric = all(isinstance(row[at], int | float | None) for row in rows)
        for line in lines:
            padding = " " * (width - cell_len(line[at]))
            line[at] = padding + line[at] if numeric else line[at] + padding
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _text(cell: object) -> str:
    return "" if cell is None else " ".join(inert(str(cell)).split())
