"""Reads a PDF into blocks. Its structure is inferred from the size and position of its letters."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pdfplumber
from pdfplumber.page import Page

from data.errors import ShopError
from index.passages import BULLET, Block, header_of, row_text
from index.progress import progress

MAX_PAGES = 2000
HEADING_SCALE = 1.12  # of the body's type size
INDENT_POINTS = 15
MARGIN = 0.12  # the share of a page's height, at each end, where running headers and footers sit


@dataclass(frozen=True)
class _Line:
    text: str
    page: int
    top: float
    left: float
    size: int = 0  # 0 for a table row
    reach: float = 0  # where it ends, as a share of the page's width
    in_margin: bool = False


def read_pdf(content: bytes) -> tuple[list[Block], list[int]]:
    """The blocks, and the pages that are only a picture."""
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    lines: list[_Line] = []
    scanned = []
    header: list[str] = []
    with pdfplumber.open(io.BytesIO(content)) as pdf:
        if len(pdf.pages) > MAX_PAGES:
            raise ShopError(f"it has over {MAX_PAGES:,} pages. Split it.")
        for page in progress("Reading a PDF", "pages", pdf.pages):
            if page.images and not page.chars:
                scanned.append(page.page_number)
            on_page, header = _page_lines(page, header)
            lines += on_page
            page.close()
    if not lines:
        raise ShopError("it holds no text, as a scan does not. Run OCR on it, or save it as text.")
    return list(_blocks(_joined(_without_running_lines(lines)))), scanned


def _page_lines(page: Page, header: list[str]) -> tuple[list[_Line], list[str]]:
    """The page's lines and ruled tables' rows, and the header of a table that runs on to the next page."""
    tables = list(_tables(page))
    prose = page
    for box, _ in tables:
        prose = prose.outside_bbox(box, strict=False)
    lines = [
        _Line(
            text=_tidy(line["text"]),
            page=page.page_number,
            top=line["top"],
            left=line["x0"],
            size=max(1, Counter(round(letter["size"]) for letter in line["chars"]).most_common(1)[0][0]),
            reach=line["x1"] / page.width,
            in_margin=not MARGIN < line["top"] / page.height < 1 - MARGIN,
        )
        for line in prose.extract_text_lines(use_text_flow=True, x_tolerance_ratio=0.15)
    ]
    runs_on: list[str] = []
    for (left, top, _, bottom), rows in tables:
        body_tops = [line.top for line in lines if not line.in_margin]
        if len(header) != len(rows[0]) or any(other < top for other in body_tops):
            header = header_of(rows[0])
        texts = [row_text(header, row) for row in rows if row != header]
        at = next((at for at, line in enumerate(lines) if line.top > top and not line.in_margin), len(lines))
        lines[at:at] = [_Line(text, page.page_number, top, left) for text in texts]
        at_foot = bottom > 0.8 * page.height and all(other < bottom for other in body_tops)
        runs_on, header = header if at_foot else [], []
    return [line for line in lines if line.text], runs_on


def _tables(page: Page) -> Iterator[tuple[tuple[float, float, float, float], list[list[str]]]]:
    for table in page.find_tables():
        rows: list[list[str]] = []
        for row in table.extract():
            rows.append([_tidy(cell or "") for cell in row])
            if row[0] is None and len(rows) > 1:  # merged with the cell above
                rows[-1][0] = rows[-2][0]
        if any(sum(map(bool, row)) > 1 for row in rows) and len(rows) > 1:  # not just a frame
            yield table.bbox, rows


def _tidy(text: str) -> str:
    without_unmapped = re.sub(r"\(cid:\d+\)", " ", text)
    return " ".join(unicodedata.normalize("NFC", without_unmapped).split())


def _without_running_lines(lines: Sequence[_Line]) -> list[_Line]:
    def pattern(line: _Line) -> tuple[str, int]:
        return re.sub(rf"\b(?:{line.page}|{pages})\b", "#", line.text), round(line.top)

    pages = lines[-1].page
    seen = Counter(pattern(line) for line in lines if line.in_margin)
    return [line for line in lines if seen[pattern(line)] <= max(1, pages / 2)] or list(lines)


def _joined(lines: Sequence[_Line]) -> Iterator[_Line]:
    """Paragraphs, from the lines that they were wrapped into."""
    group = [lines[0]]
    for line in [*lines[1:], None]:
        if line is None or not _continues(group[-1], line):
            yield replace(group[0], text=" ".join(member.text for member in group))
            group = []
        if line is not None:
            group.append(line)


def _continues(above: _Line, line: _Line) -> bool:
    if not line.size or line.size != above.size or BULLET.match(line.text):
        return False
    if line.page != above.page:
        return line.text[0].islower()
    adjacent = 0 < line.top - above.top < 1.8 * line.size
    labelled = re.match(r"[^\s:]+( [^\s:]+){0,2}: ", line.text)
    return adjacent and (line.text[0].islower() or (above.reach > 0.75 and not labelled))


def _blocks(paragraphs: Iterator[_Line]) -> Iterator[Block]:
    lines = list(paragraphs)
    letters: Counter[int] = Counter()
    for line in lines:
        letters[line.size] += len(line.text) if line.size else 0
    body = letters.most_common(1)[0][0]
    heading_sizes = sorted((size for size in letters if size > body * HEADING_SCALE), reverse=True)
    margin = min(line.left for line in lines)
    for line in lines:
        if line.size in heading_sizes:
            yield Block(line.text, heading=heading_sizes.index(line.size) + 1, page=line.page)
            continue
        bullet = BULLET.match(line.text)
        depth = min(max(round((line.left - margin) / INDENT_POINTS / 2), bool(bullet), not line.size), 4)
        yield Block(line.text[bullet.end() if bullet else 0 :], 0, int(depth), line.page, row=not line.size)
