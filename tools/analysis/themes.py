"""What people say: in reviews, in return reasons and notes, or in a table of complaints."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from data.errors import ShopError
from data.names import singular, words
from data.schema import Column, Table
from tools.analysis.builder import select
from tools.analysis.figures import NoData
from tools.analysis.inquiry import Inquiry, Row, named
from tools.analysis.period import bucket_name
from tools.analysis.query import reference
from tools.analysis.replies import MAX_WORDS, bulleted
from tools.analysis.topics import MOST_EMBEDDED, Text, Theme, themes_in
from tools.evidence import MAX_EVIDENCE_ROWS, Evidence
from tools.formats import capitalised, count_words, counted, sentence, share, spaced
from tools.result import Result

if TYPE_CHECKING:
    from models.embeddings import Embedder

MOST_TEXTS = 300_000  # different texts
MOST_NAMES = 5000
SHOWN = 5
QUOTE_WORDS = 20
MOSTLY, NEARLY_ALL = 0.7, 0.9
UNLIKELY = 4.6  # if this many texts are expected, chance gives none only once in a hundred times
MOST_REASONS = 40  # a column with more is free text
_MESSAGES = {"complaint", "ticket", "feedback", "support", "issue", "survey", "enquiry", "inquiry", "case"}
_WORDS = {"message", "body", "text", "comment", "description", "subject"}


@dataclass(frozen=True)
class Source:
    noun: str
    text: Column | None
    date: Column | None
    rating: Column | None = None
    reason: Column | None = None  # a code, which needs no reading


@dataclass(frozen=True)
class ThemesFound:
    result: Result
    themes: list[Theme]
    total: int
    sampled: int = 0  # how many were read, if not all
    average: float | None = None
    is_exact: bool = False  # true of coded reasons, and never of texts grouped by meaning


def messages_in(table: Table) -> Source | None:
    """A table's most varied column of sentences, or else its column of types."""
    texts = [column for column in table.columns if column.kind == "text" and not column.personal]
    prose = [c for c in texts if c.role == "prose" or _WORDS & {*words(c.name)[-1:]}]
    kinds = [
        c for c in table.columns if c.role == "category" and {"type", "reason", "category"} & {*words(c.name)}
    ]
    date = next((column for column in table.columns if column.role == "date"), None)
    noun = next((word for word in map(singular, words(table.title)) if word in _MESSAGES), "comment")
    text = max(prose, key=lambda column: column.distinct, default=None)
    return Source(noun, text, date, reason=None if text else kinds[0]) if text or kinds else None


def sources(inquiry: Inquiry) -> dict[str, Source]:
    roles, found = inquiry.roles, {}
    if "review_text" in roles:
        found["reviews"] = Source(
            "review", roles["review_text"], roles.get("review_date"), roles.get("rating")
        )
    note, reason = roles.get("return_note"), roles.get("return_reason")
    named = (
        c for c in inquiry.schema.columns if words(c.name) in (("refund", "reason"), ("return", "reason"))
    )
    reason = reason or next((column for column in named if column.distinct), None)
    if reason and reason.distinct > MOST_REASONS:
        note, reason = reason, None
    if note or reason:
        noun = "refund" if reason and "refund" in words(reason.name) else "return"
        date = roles.get("return_date") or roles.get("order_date")
        found["returns"] = Source(noun, note, date, reason=reason)
    for table in inquiry.schema.own_tables.values():
        names = (table.title, *(column.name for column in table.columns if column.role == "prose"))
        is_taken = any(source.text and source.text.table == table.name for source in found.values())
        is_about = any(singular(word) in _MESSAGES for name in names for word in words(name))
        if is_about and not is_taken and (source := messages_in(table)):
            found.setdefault("messages", source)
    return found


def read(
    inquiry: Inquiry, embedder: "Embedder", source: Source, test: str = "", most: int = MOST_EMBEDDED
) -> ThemesFound:
    result, rows = _tally(
        inquiry, source, {"Reason": source.reason, "Text": source.text, "Rating": source.rating}, test
    )
    if result.total_rows > MOST_TEXTS:
        raise NoData(f"That is over {MOST_TEXTS:,} {source.noun}s. Name a product or a period.")
    total = sum(row["Count"] for row in rows)
    if source.reason:
        return ThemesFound(result, _reasons(rows), total, is_exact=True)
    rated = [row for row in rows if row.get("Rating") is not None]
    average = sum(r["Rating"] * r["Count"] for r in rated) / sum(r["Count"] for r in rated) if rated else None
    top, unrated = best_rating(inquiry) if rated else 5, 0 if source.noun in ("review", "comment") else -1
    texts = [  # reviewers are generous: three stars of five is already a mild complaint
        Text(
            str(row["Text"]),
            row["Count"],
            unrated if row.get("Rating") is None else max(row["Rating"] / top * 3 - 2, -1),
        )
        for row in rows
        if row["Text"]
    ]
    products = inquiry.shop.values(inquiry.roles["product"], MOST_NAMES) if "product" in inquiry.roles else []
    themes, sampled = themes_in(texts, embedder, most, products)
    return ThemesFound(result, themes, total, sampled, average)


def _reasons(rows: list[Row]) -> list[Theme]:
    """Groups reasons that have the same words, such as "Missing pieces" and "piece missing"."""
    alike: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if reason := str(row["Reason"] or ""):
            said = tuple(map(singular, re.findall(r"[^\W_]+|[^\w\s.,!-]", reason.lower())))
            # In a longer one the order may matter: "ordered small, got large".
            alike.setdefault(said if said[3:] else tuple(sorted(said)), []).append(row)
    themes = []
    for own in alike.values():
        typed = _totals(own, "Reason")
        label = typed.most_common(1)[0][0].replace("_", " ")
        label = capitalised(label.lower() if label.isupper() else label)
        quote = next((str(row["Text"]) for row in own if row.get("Text")), "")
        themes.append(Theme(label, False, typed.total(), quote, frozenset(typed)))
    return sorted(themes, key=lambda theme: -theme.count)


def _tally(
    inquiry: Inquiry, source: Source, by: dict[str, Column | str | None], test: str = ""
) -> tuple[Result, list[Row]]:
    period = inquiry.query.period
    if period and not source.date:
        raise NoData(f"The {source.noun}s have no dates, so I can't pick those {period.phrase}.")
    dated = period.sql(reference(source.date)) if period and source.date else ""
    columns = {title: reference(c) if isinstance(c, Column) else c for title, c in by.items() if c}
    given = " OR ".join(
        f"{reference(c)} IS NOT NULL" for c in (source.reason, source.text) if c and source.reason
    )
    table = (source.reason or source.text or next(iter(inquiry.roles.values()))).table
    rows_sql = inquiry.sql(columns | {"Count": f'count("{table}".*)'}, test, dated, given)
    return inquiry.run(select("*", '"Count" > 0', source=rows_sql, order='"Count" DESC'), MOST_TEXTS)


def _spread(inquiry: Inquiry, source: Source, total: int) -> list[Row]:
    """The texts by month, and by product where each is of just one."""
    column = source.reason or source.text
    is_dated = source.date and column and source.date.table == column.table
    month = f"strftime({reference(source.date)}, '%Y-%m-01')" if source.date and is_dated else None
    for product in [*["by.product"] * ("product" in inquiry.roles), None]:
        with suppress(ShopError):  # nothing may tie the texts to products
            _, rows = _tally(inquiry, source, {"Text": column, "Product": product, "Month": month})
            if sum(row["Count"] for row in rows) == total:
                return rows
    return []


def _where_and_when(theme: Theme, rows: list[Row], is_whole: bool) -> str:
    """Says if a theme is mostly about one product, or new: "all for Kettle and all since June 2026"."""
    own = [row for row in rows if str(row["Text"]) in theme.texts]
    products, said = _totals(own, "Product"), []
    if (size := sum(row["Count"] for row in own)) < 3:
        return ""
    for product, count in products.most_common(1):
        if count >= MOSTLY * size and any(str(row["Product"]) != product for row in rows):
            part = "all" if count == size and is_whole else "nearly all"
            said.append(f"{part if count >= NEARLY_ALL * size else 'mostly'} for {named('product', product)}")
            rows = [row for row in rows if str(row["Product"]) == product]  # it may itself be new
    if month := _onset(_totals(own, "Month"), _totals(rows, "Month")):
        is_all = is_whole and all((row["Month"] or "") >= month for row in own)
        said.append(f"{'all' if is_all else 'nearly all'} since {bucket_name(month, 'month')}")
    return " and ".join(said)


def _onset(theme: Counter[str], every: Counter[str]) -> str:
    """The month before which a theme is all but absent, though its later rate would have given plenty."""
    gaps = {}
    for month in theme:
        early, before = (sum(n for m, n in counts.items() if m < month) for counts in (theme, every))
        late = theme.total() - early
        expected = late * before / max(every.total() - before, late)
        if late >= max(5, NEARLY_ALL * theme.total()) and before >= 10:
            gaps[month] = expected - 10 * early
    return max((month for month in gaps if gaps[month] >= UNLIKELY), key=gaps.__getitem__, default="")


def _totals(rows: list[Row], title: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in rows:
        if row.get(title):
            totals[str(row[title])] += row["Count"]
    return totals


def best_rating(inquiry: Inquiry) -> int:
    most = inquiry.of_shop("max(by.rating)")
    return next((top for top in (5, 10) if most <= top), 100)


def quoted(theme: Theme) -> str:
    said = theme.quote.split()
    text = " ".join(said[:QUOTE_WORDS])[: QUOTE_WORDS * 10] + "…" * (len(said) > QUOTE_WORDS)
    return text and f"“{text}”"


def _subject(theme: Theme) -> str:
    """What a theme is about, in words that can follow "complaints"."""
    if theme.is_own_words:
        return f"{'saying' if ' ' in theme.label else 'about'} “{theme.label}”"
    return theme.label and f"about {theme.label.lower()}"


def themes(
    inquiry: Inquiry, embedder: "Embedder", kind: str, source: Source | None = None, room: int = MAX_WORDS
) -> list[Evidence]:
    """`kind` is good, bad, returns or nothing."""
    source, note = (source, "") if source else _nearest(inquiry, kind)
    reading, noun = read(inquiry, embedder, source), source.noun
    scope = spaced(inquiry.about, inquiry.when)
    if not reading.total:
        raise NoData(sentence(f"There are no {noun}s", scope))
    if reading.sampled:
        note = spaced(note, f"Counts are estimated from an even sample of {reading.sampled:,}.")
    least = 1.5 * max(reading.total / (reading.sampled or reading.total), 1)  # one voice is no theme
    least = 1 if source.reason or reading.total <= 20 else least
    found = [t for t in reading.themes if t.count >= least and (not kind or t.is_praise == (kind == "good"))]
    among = spaced(counted(reading.total, noun), scope)
    side = "praise" if kind == "good" else "reason" if noun in ("return", "refund") else "complaint"
    rows = _spread(inquiry, source, reading.total) if found else []
    spread = cache(lambda theme: _where_and_when(theme, rows, not reading.sampled))
    text = _worded(reading, found, spread, among, side if kind or noun != "review" else "", note, room)
    evidence = inquiry.evidence(reading.result, text, f"Themes in {among}")
    assert evidence.receipt
    evidence.receipt.rows_counted = reading.total
    if not source.reason:
        evidence.receipt.notes.append(
            f"A model sorted the query's texts by meaning. A {noun} may have several unlike themes."
        )
    evidence.columns, evidence.total_rows = ["Theme", "Kind", capitalised(f"{noun}s"), "Quote"], len(found)
    found, evidence.units = found[:MAX_EVIDENCE_ROWS], []
    evidence.rows = [
        [t.label or "Other", "praise" if t.is_praise else "complaint", t.count, t.quote] for t in found
    ]
    if noun != "review":
        evidence.personal += [t.quote for t in found if t.quote] + [t.label for t in found if t.is_own_words]
    return [evidence]


def _nearest(inquiry: Inquiry, kind: str) -> tuple[Source, str]:
    """The texts to read, and a sentence if they are not the kind that was asked for."""
    held, wanted = sources(inquiry), ["reviews", "messages", *["returns"] * (kind != "good")]
    role, lack = "review_text", "have no written reviews"
    if kind == "returns":
        wanted, role, lack = wanted[::-1], "return_reason", "give no reasons for returns"
    if not (name := next((name for name in wanted if name in held), "")):
        raise NoData(spaced(f"The shop's files {lack}.", inquiry.schema.catalogue.missing(role)))
    is_asked = name == wanted[0] or (name, kind) == ("messages", "bad")
    return held[name], f"The files {lack}, so this goes by the {held[name].noun}s." * (not is_asked)


def _worded(
    reading: ThemesFound,
    found: list[Theme],
    spread: Callable[[Theme], str],
    among: str,
    side: str,
    note: str,
    room: int,
) -> str:
    about = "" if reading.is_exact else "about "

    def line(theme: Theme) -> str:
        kind = "Praise" if theme.is_praise else "Complaints"
        name = f"“{capitalised(theme.label)}”" if theme.is_own_words else theme.label or quoted(theme)
        name = name if side else spaced(kind, _subject(theme) or f"such as {name}")
        figure = ", ".join(filter(None, [f"{about}{theme.count:,}", spread(theme)]))
        return f"{name} ({figure})" + f": {quoted(theme)}" * bool(theme.label and theme.quote)

    praise, complaints = ([theme for theme in found if theme.is_praise == is_so] for is_so in (True, False))
    if not side and (praise or reading.average):
        stars = f"average {reading.average:.1f} stars" if reading.average else "say this"
        opening = f"The {among} {stars}." + " I found no common complaint." * (not complaints)
        for each in (3, 2, 1):  # the biggest first, with room for both sides
            lines = [*map(line, sorted(complaints[:each] + praise[:each], key=lambda theme: -theme.count))]
            if count_words(opening, note, *lines) <= room - 12:
                break
        return bulleted(opening, lines, len(found), note, room)
    side = side or "complaint"
    if not found:
        return spaced(f"I found no common {side} in the {among}.", note)
    first = found[0]
    if found[1:] and found[1].count == first.count:
        opening = f"No one {side} leads in the {among}. They are:"
        return bulleted(opening, [*map(line, found[: SHOWN + 1])], len(found), note, room)
    what = f"“{first.label.lower()}”" if reading.is_exact else _subject(first).removeprefix("saying ")
    opening = f"The most common {side} is {what or quoted(first)}, in {about}{first.count:,} of the {among}"
    opening += f" ({share(first.count / reading.total)})." if reading.is_exact else "."
    opening += f" Those are {spread(first)}." * bool(spread(first))
    opening += f" {sentence('For example:', quoted(first))}" * bool(first.label and first.quote)
    rest = [*map(line, found[1 : SHOWN + 1])]
    return bulleted(opening + " Others:" * bool(rest), rest, len(found) - 1, note, room)
