"""A result as a file: under the name that `--export` or `--chart` gives, or because the question asked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.errors import UsageError
from app.terminal.console import tell
from app.views.outputs import numbered_paths, picture_of
from data.shop import Shop
from data.storage import make_private_folder, write_atomically
from tools import query
from tools.evidence import Evidence
from tools.export import MAX_ROWS, export, export_bytes, file_name, in_full, table_of

if TYPE_CHECKING:
    from graph.events import Answer

NO_CHART = "No chart was drawn: it takes several rows, each with a label or date and a number."
_ENDINGS = {"chart": "png", "excel": "xlsx", "csv": "csv"}


@dataclass(frozen=True)
class Outputs:
    """Checks its paths at once, so that a slip in one does not waste a slow answer."""

    export: Path | None
    chart: Path | None
    shop_folder: Path

    def __post_init__(self) -> None:
        for path, endings in ((self.export, (".csv", ".xlsx")), (self.chart, (".png", ".svg"))):
            if path is None:
                continue
            if path.suffix.lower() not in endings:
                raise UsageError(f"Can't save {path}: the name must end in {' or '.join(endings)}.")
            if not path.parent.is_dir() or path.is_dir():
                raise UsageError(f"Can't save {path}: name a file in a folder that exists.")
            if (path.parent.resolve() / path.name).is_relative_to(self.shop_folder):
                raise UsageError(
                    f"Can't save {path}: Storedesk only reads the shop folder. Save it elsewhere."
                )

    def run(self, shop: Shop, text: str, pandas: bool) -> query.Result:
        """With room for every row, if they are to be exported."""
        run = query.run_pandas if pandas else query.run_query
        return run(shop, text, max_rows=MAX_ROWS) if self.export else run(shop, text)

    def save_answer(self, answer: "Answer", shop: Shop) -> None:
        if not (self.export or self.chart):
            return
        if not (table := _largest(answer.evidence)):
            raise UsageError("Nothing was saved: this answer has no table. Ask for a list, ranking or trend.")
        self.save(in_full(table, shop) if table.rows else self.run(shop, table.sql, False), shop)

    def save(self, result: query.Result | Evidence, shop: Shop) -> None:
        table = result if isinstance(result, Evidence) else table_of(result)
        if self.export:
            export(table, self.export)
            tell(f"Saved {len(table.rows):,} rows to {self.export}")
        if self.chart:
            picture = picture_of(table, shop, "svg" if self.chart.suffix.lower() == ".svg" else "png")
            if not picture:
                raise UsageError(NO_CHART)
            write_atomically(self.chart, picture)
            tell(f"Saved the chart to {self.chart}")


def save_as_asked(answer: "Answer", shop: Shop, home: Path) -> Iterator[str]:
    """Makes the files that the question asked for, and gives a line on each."""
    for task in answer.tasks:
        format = task.request.format if task.request else ""
        if not (format and (table := _largest([item for item in answer.evidence if item.task == task.id]))):
            continue
        ending = _ENDINGS[format]
        if format == "chart":
            content, what = picture_of(table, shop, "png"), "the chart"
        else:
            content = export_bytes(in_full(table, shop), ending)
            what = f"{table.total_rows:,} row{'s' * (table.total_rows != 1)}"
        # In the shop's folder, the file would be read as more of its data.
        folder = home / "exports" if Path.cwd().resolve().is_relative_to(shop.folder) else Path.cwd()
        yield f"Saved {what} to {_kept(folder / file_name(table, ending), content)}" if content else NO_CHART


def _largest(evidence: list[Evidence]) -> Evidence | None:
    tables = [item for item in evidence if item.sql or item.code]
    return max(tables, key=lambda item: (item.kind == "rows", item.total_rows), default=None)


def _kept(path: Path, content: bytes) -> Path:
    make_private_folder(path.parent)
    for free in numbered_paths(path):
        with suppress(FileExistsError):
            free.touch(exist_ok=False)
            break
    write_atomically(free, content)
    return free
