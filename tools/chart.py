"""Draws a trend or a ranking from evidence."""

import io
import textwrap
import threading
import warnings
from math import nan
from typing import TYPE_CHECKING, Any, Literal

from tools import formats
from tools.chart_data import Plot, Series, plot_of
from tools.evidence import Evidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ("#2563a8", "#e08214", "#2a9d6f", "#c2408a", "#7b61c4", "#8c6d31", "#17a2b8", "#6b7280")
_WIDE_FONTS = {
    *("Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans KR", "Noto Sans JP", "NanumGothic", "IPAGothic"),
    *("Apple SD Gothic Neo", "Hiragino Sans", "Malgun Gothic", "Yu Gothic", "Microsoft YaHei"),
}
_BESIDE_A_BAR = 26  # characters; a longer label goes above its bar
_drawing = threading.Lock()  # matplotlib's settings are global


def chart(evidence: Evidence, format: Literal["svg", "png"] = "svg", narrow: bool = False) -> bytes | None:
    """None where the rows are not figures for several names or periods. `narrow` is for a phone."""
    plot = plot_of(evidence)
    if plot is None:
        return None
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import get_font_names

    style: dict[Any, Any] = {
        "svg.fonttype": "none",  # labels stay text, which the viewer draws in any script
        "svg.hashsalt": "storedesk",
        "text.parse_math": False,  # a label may hold dollar signs
        "font.family": ["DejaVu Sans", *sorted(_WIDE_FONTS & set(get_font_names())), "sans-serif"],
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    width, letters = (4, 40) if narrow else (8, 85)
    above = narrow or any(len(label) > _BESIDE_A_BAR or not label.isascii() for label in plot.labels)
    heights = [
        3.4 / len(plot.panels) ** 0.5 if plot.is_trend else len(plot.labels) * _row(panel, above) * 0.22
        for panel in plot.panels
    ]
    columns = 1 if narrow else 3
    legend = 0.25 * -(-len(plot.series) // columns) * (len(plot.series) > 1)
    with _drawing, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, 0.9 + sum(heights) + legend), layout="constrained")
        figure.suptitle(textwrap.fill(plot.title, letters, max_lines=4), x=0.01, ha="left", fontsize=11)
        grid = figure.subplots(len(heights), squeeze=False, sharex=plot.is_trend, height_ratios=heights)
        marks = []
        for [axes], panel in zip(grid, plot.panels, strict=True):
            if plot.is_trend:
                marks += _draw_trend(axes, plot, panel, 6 if narrow else 13)
            else:
                marks += _draw_ranking(axes, plot, panel, letters + 5 if above else 0)
        if legend:
            names = [_shortened(series.name, 32) for panel in plot.panels for series in panel]
            figure.legend(marks, names, loc="outside lower center", ncols=columns, frameon=False)
        content = io.BytesIO()
        figure.savefig(content, format=format, dpi=144, metadata={"Date": None} if format == "svg" else None)
    return content.getvalue()


def _draw_trend(axes: "Axes", plot: Plot, panel: list[Series], ticks: int) -> list[Any]:
    places = range(len(plot.labels))
    marks = []
    for series in panel:
        values = [nan if value is None else value for value in series.values]  # a gap breaks the line
        size = 5 if len(places) <= 40 else 2 if None in series.values else 0
        marks += axes.plot(places, values, color=_colour(plot, series), marker="o", markersize=size)
    every = -(-len(places) // ticks)
    axes.set_xticks(places[::-every], plot.labels[::-every], rotation=40, ha="right")  # the last is named
    if all((value or 0) >= 0 for series in panel for value in series.values):
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(lambda value, _: _shown(float(value), panel[0].unit).replace(".00", ""))
    axes.grid(axis="y", alpha=0.3)
    return marks


def _draw_ranking(axes: "Axes", plot: Plot, panel: list[Series], room_above: int) -> list[Any]:
    row = _row(panel, bool(room_above))
    tops = [row * place for place in range(len(plot.labels))]
    marks = []
    for at, series in enumerate(panel):
        lengths = [value or 0 for value in series.values]
        marks.append(axes.barh([top + at for top in tops], lengths, 0.95, color=_colour(plot, series)))
        axes.bar_label(marks[-1], [_shown(value, series.unit) for value in series.values], padding=3)
    if room_above:
        axes.set_yticks([])
        for top, label in zip(tops, plot.labels, strict=True):
            text = _shortened(label, room_above if label.isascii() else room_above * 2 // 3)
            axes.text(0.01, top - 0.55, text, transform=axes.get_yaxis_transform(), va="bottom", fontsize=9)
    else:
        axes.set_yticks([top + (len(panel) - 1) / 2 for top in tops], plot.labels)
    axes.set_ylim(tops[-1] + len(panel), -1.6 if room_above else -0.8)
    axes.margins(x=0.4 if room_above else 0.2)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    return marks


def _row(panel: list[Series], has_label_above: bool) -> float:
    """The height of one name's bars, in bars."""
    return len(panel) + (1.1 if has_label_above else 0.4)


def _colour(plot: Plot, series: Series) -> str:
    return _COLOURS[plot.series.index(series)]


def _shown(value: float | None, unit: str) -> str:
    return "" if value is None else formats.figure(value, unit)


def _shortened(label: str, letters: int) -> str:
    """Cuts out the middle of a long label, since variants differ at the end of their names."""
    return label if len(label) <= letters else f"{label[: letters // 2 - 1]}…{label[-letters // 2 :]}"
