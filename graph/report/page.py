"""A report as one HTML file, which runs nothing and fetches nothing."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from graph.report.markdown import SOURCES
from tools.workspace import Workspace

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

_CHART = re.compile(r"charts/[\w-]+\.svg", re.ASCII)
_MARK = re.compile(r" ?\[(e\d+)\]")


def page(document: str, title: str, workspace: Workspace) -> str:
    """The file may have been edited by hand, so raw HTML, links and other images stay text here too."""

    def image(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
        path, words = str(tokens[at].attrs["src"]), escape(tokens[at].content)
        if not (_CHART.fullmatch(path) and workspace.exists(path)):
            return words
        drawing = b64encode(workspace.read_bytes(path)).decode()
        return f'<img alt="{words}" src="data:image/svg+xml;base64,{drawing}">'

    reader = (
        MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "autolink", "reference"])
    )
    reader.add_render_rule("image", image)
    reader.add_render_rule("text", _text)
    reader.add_render_rule("fence", _query)
    body, heading, sources = reader.render(document).rpartition(f"<h2>{SOURCES}</h2>")
    if heading:
        sources = re.sub(
            r'<li>(\s*(?:<p>)?)<a class="mark" href="#(e\d+)">', r'<li id="\2">\1<a class="mark">', sources
        )
        sources = f"<footer>{heading}{sources}</footer>"
    return (
        '<!doctype html>\n<html>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="storedesk-format" content="1">\n<title>{escape(title)}</title>\n'
        f"<style>\n{files(__package__).joinpath('page.css').read_text(encoding='utf-8')}</style>\n"
        f"<main>\n{body}{sources}</main>\n</html>\n"
    )


def _text(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return _MARK.sub(r'<a class="mark" href="#\1">\1</a>', escape(tokens[at].content))


def _query(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return f"<details><summary>Query</summary><pre>{escape(tokens[at].content)}</pre></details>\n"
