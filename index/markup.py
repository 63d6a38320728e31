"""Markdown, text, HTML and DOCX, read into blocks. The last two go by way of Markdown."""

import copy
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import chardet
from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from markdownify import MarkdownConverter

from data.errors import ShopError
from index.passages import BULLET, Block, header_of, row_text

MAX_MARKUP_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000  # not counting pictures
MAX_COLUMNS = 100  # also the most rows that one merged cell is repeated in
WRAPPED_LINE_CHARACTERS = 55  # a shorter line was ended on purpose
TITLE_WORDS = 6
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.+\n){0,50}?---\n")
_INLINE_TAG = re.compile(r"<(/|!--|.*=|(b|i|u|em|strong|span|sub|sup|small|mark|code|kbd|p|ul|li)>)", re.I)
_TABLE_PARTS = ["thead", "tbody", "tr", "td", "th"]
_NOT_CONTENT = ["script", "style", "head", "nav", "template", "noscript", "svg", "img"]


def read_text(content: bytes) -> list[Block]:
    return _with_titles(list(_markdown_blocks(_FRONT_MATTER.sub("", _decoded(content)))))


def read_html(content: bytes) -> list[Block]:
    return _with_titles(list(_html_blocks(_decoded(content))))


def read_docx(content: bytes) -> list[Block]:
    import mammoth

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if (
            sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
            > MAX_UNPACKED_BYTES
        ):
            raise ShopError(f"its text unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
    converted = mammoth.convert_to_html(
        io.BytesIO(content), style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda image: []
    )
    return _with_titles(list(_html_blocks(converted.value)))


def _decoded(content: bytes) -> str:
    if len(content) > MAX_MARKUP_BYTES:
        raise ShopError(f"it holds over {MAX_MARKUP_BYTES // 10**6} MB of text. Split it.")
    encoding = chardet.detect(content, max_bytes=MAX_MARKUP_BYTES, prefer_superset=True)["encoding"]
    if encoding is None:
        raise ShopError("it is not text. Save it again as UTF-8.")
    return "\n".join(unicodedata.normalize("NFC", content.decode(encoding).replace("\0", "")).splitlines())


def _html_blocks(html: str) -> Iterator[Block]:
    page = BeautifulSoup(html, "lxml")
    for element in page(_NOT_CONTENT):
        element.decompose()
    for table in page("table"):
        _flatten(table)
    converter = MarkdownConverter(
        heading_style="atx",
        table_infer_header=True,
        escape_misc=True,
        wrap=True,  # with no width, this turns line breaks in the HTML source into spaces
        wrap_width=None,
    )
    return _markdown_blocks(converter.convert_soup(page))


def _flatten(table: Tag) -> None:
    """Repeats a merged cell in each place that it covers. A table that only lays out a page is dissolved."""
    if table.find(["table", "h1", "h2", "h3"]):
        for part in [table, *(part for part in table(_TABLE_PARTS) if part.find_parent("table") is table)]:
            part.name = "div"
        return
    above: dict[int, tuple[Tag, int]] = {}  # by column: a cell, and how many more rows it covers
    for row in table("tr"):
        cells: list[Tag] = []
        own = [cell.extract() for cell in row(["td", "th"], recursive=False)]
        while (own or len(cells) in above) and len(cells) < MAX_COLUMNS:
            if len(cells) in above:
                (cell, rows), columns = above.pop(len(cells)), 1
            else:
                cell = own.pop(0)
                rows, columns = _pop_span(cell, "rowspan"), _pop_span(cell, "colspan")
            for _ in range(columns):
                if rows > 1:
                    above[len(cells)] = cell, rows - 1
                cells.append(copy.copy(cell))
        row.extend(cells + own)


def _pop_span(cell: Tag, attribute: str) -> int:
    span = str(cell.attrs.pop(attribute, ""))
    return min(int(span), MAX_COLUMNS) if re.fullmatch(r"[1-9]\d{0,3}", span) else 1


def _markdown_blocks(text: str) -> Iterator[Block]:
    # Indented text in a shop's documents is prose, not code.
    parser = MarkdownIt("commonmark", {"maxNesting": 50}).enable(["table", "strikethrough"]).disable("code")
    return _blocks(SyntaxTreeNode(parser.parse(text)), 0)


def _blocks(parent: SyntaxTreeNode, depth: int) -> Iterator[Block]:
    for node in parent.children:
        match node.type:
            case "heading":
                yield Block(_one_line(node), heading=int(node.tag[1]))
            case "paragraph":
                yield from _unwrapped(_inline(node), depth)
            case "fence":
                yield from _unwrapped(node.content, depth)
            case "html_block":
                yield from _html_blocks(node.content)
            case "table":
                rows = [row for part in node.children for row in part.children]
                cells = [[_one_line(cell) for cell in row.children] for row in rows]
                header = header_of(cells[0]) if cells[1:] else []
                texts = [row_text(header, row) for row in cells[bool(header) :]]
                yield from (Block(text, depth=depth + 1, row=True) for text in texts)
            case _:
                yield from _blocks(node, depth + (node.type == "list_item"))


def _inline(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak") or (
        node.type == "html_inline" and re.match(r"<br\b", node.content)
    ):
        return "\n"
    if node.type in ("text", "code_inline"):
        return node.content
    if node.type == "html_inline":  # a placeholder such as "<your name>" is no tag
        return "" if _INLINE_TAG.match(node.content) else node.content
    if node.type == "s":  # struck out, so no longer the rule
        return ""
    return "".join(_inline(child) for child in node.children)


def _one_line(node: SyntaxTreeNode) -> str:
    return " ".join(_inline(node).split())


def _unwrapped(paragraph: str, depth: int) -> Iterator[Block]:
    """Lines that an editor wrapped are joined again; lines that the writer ended stay apart."""
    groups: list[list[str]] = []
    for line in filter(None, (" ".join(line.split()) for line in paragraph.split("\n"))):
        wrapped = groups and (line[0].islower() or len(groups[-1][-1]) >= WRAPPED_LINE_CHARACTERS)
        if wrapped and not BULLET.match(line):
            groups[-1].append(line)
        else:
            groups.append([line])
    for text in map(" ".join, groups):
        bullet = BULLET.match(text)
        yield Block(text[bullet.end() :], depth=depth + 1) if bullet else Block(text, depth=depth)


def _with_titles(blocks: Sequence[Block]) -> list[Block]:
    """In a document with no headings of its own, a short bare line serves as one."""
    blocks = [block for block in blocks if block.text]
    if any(block.heading for block in blocks):
        return blocks
    return [replace(block, heading=1) if _is_title(block) else block for block in blocks]


def _is_title(block: Block) -> bool:
    words = block.text.split()
    bare = not re.search(r"[.,:;!。，：；\d]", block.text)
    return (
        bare and not block.depth and len(words) <= TITLE_WORDS and len(block.text) < WRAPPED_LINE_CHARACTERS
    )
