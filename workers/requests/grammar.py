"""What the trained reader is shown, and the grammar that holds it to the language and the message's words."""

import json
import re
from collections.abc import Iterable

from workers.requests import names

# Of a longer message, the reader sees the start and the end, where the question usually is.
HEAD_CHARACTERS, TAIL_CHARACTERS = 900, 400
REPORT, EDIT = "report", "edit"  # in place of previous steps

_QUOTES = str.maketrans("“”„‘’", '"""\'\'')


def tidied(message: str) -> str:
    text = " ".join(message.translate(_QUOTES).replace(">>", ">").replace("=>", ">=").split())
    if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS:
        return f"{text[:HEAD_CHARACTERS]} ... {text[-TAIL_CHARACTERS:]}"
    return text


def model_input(message: str, previous: str = "") -> str:
    """The reader goes on as `model_output` does."""
    return f"{model_output(previous).rstrip()} >>" * bool(previous) + f" {tidied(message)} =>"


def model_output(steps: str) -> str:
    """A space after each opening quote gives quoted words the tokens that they have in the message."""
    return " " + re.sub(r'" ?([^"]*)"', r'" \1"', steps) + "\n"


def grammar(message: str, previous: str = "", *, in_chat: bool = False) -> str:
    """GBNF. Quoted words are an unbroken run of the message, or were quoted in the previous steps."""
    pieces = re.findall(r"( ?)(\w+|\S)", tidied(message))
    usable = [n for n, (_, piece) in enumerate(pieces) if piece.isprintable() and piece != '"']
    rules = []
    for n in usable:
        gap = '" " ' if n + 1 < len(pieces) and pieces[n + 1][0] else ""
        rest = f" ({gap}w{n + 1})?" if n + 1 in usable else ""
        rules.append(f"w{n} ::= {_any_of([pieces[n][1]])}{rest}")
    starts = [f"w{n}" for n in usable] + [_any_of([words]) for words in re.findall(r'" ?([^"]+)"', previous)]
    rules.append(f'text ::= "\\"" " "? ({" | ".join(starts) or _any_of(["?"])}) "\\""')
    step = {REPORT: "section", EDIT: "edit"}.get(previous, "step")
    steps = f'{step} (" ; " {step}){{0,7}}'
    # A chat model ends its turn with no new line. Made to write one, it adds steps instead.
    root = steps if in_chat else f'" " {steps} "\\n"'
    return "\n".join([f"root ::= {root}", _LANGUAGE, *rules, ""])


def _any_of(words: Iterable[str]) -> str:
    return f"({' | '.join(json.dumps(word, ensure_ascii=False) for word in words)})"


_LANGUAGE = rf"""
step ::= section | order | own | {_any_of(verb for verb in names.LONE_VERBS if verb not in names.EDITS)}
section ::= query | analysis | "docs" (" more" | " " text)? | "web"
query ::= show | list | "share " term by? where? (" within " tests)? during? having? rank? format?
show ::= "show " terms by? where? during? having? rank? format?
list ::= "list " terms (" of " field)? where? during? having? rank? format?
analysis ::= ("why " term | "themes" (" " {_any_of(names.TONES)})? | topic) where? during? format?
topic ::= "together" | "restock" | "overview" | "advise"
order ::= "order " which (" ask " aspect (", " aspect){{0,4}})?
which ::= text (", " text){{0,9}} | "that" (" " whole)? | ("latest" | "first") where? during?
aspect ::= {_any_of(names.ASPECTS)} | text
own ::= ("define " text " as " | "watch ") query | "remember" where? | "forget" (" " text)? | "pick " whole
edit ::= "add " section | ("remove" " chart"? | "shorten") (" " text)? | whole-edit
whole-edit ::= ("chart " | "rename ") text | "undo" | "new" | "other" | "scope" where? during?
by ::= " by " field (", " field){{0,2}}
where ::= " where " tests
having ::= " having " tests
during ::= " during " period (" vs " (period | "previous" | "year before" | "earlier"))?
rank ::= " " ("top" | "bottom" | "ends") " " (whole | "few" | "all") (" by " term)? (" skip " whole)? " each"?
format ::= " as " {_any_of(names.FORMATS)}
terms ::= term (", " term){{0,5}}
term ::= simple (" per " field | " / " simple)?
simple ::= name | {_any_of((*names.AGGREGATES, "change"))} "(" (name | "rows") ")"
name ::= {_any_of(names.MEASURES)} | field
field ::= {_any_of(names.FIELDS)} | text
tests ::= either (" and " either){{0,4}}
either ::= test ((" or " test){{1,5}} | (" vs " test){{1,5}})?
test ::= "not "? (plain | (field " ")? ("with(" | "without(") inside ")")
inside ::= inner ((" and " | " or ") inner){{0,2}} (" during " period)? | "during " period
inner ::= "not "? (plain | name)
plain ::= text | {_any_of(names.STATES)} | "that" (" " whole)? | term " " check | field " during " period
check ::= {_any_of(names.COMPARISONS)} " " (number | "average" | name) | text-check | "missing"
text-check ::= ("contains " | "starts ") text
period ::= (point (" to " point)? | {_any_of(names.BOUNDS)} " " point | months) shift?
shift ::= (" minus " | " plus ") unit
months ::= month (" and " month){{1,3}} (" " year)?
point ::= ("week of " | "weekend of " | "first week of " | "last week of ")? dated | year | counted | near
dated ::= text | in-year (" " year)? | "day " [1-9] [0-9]?
counted ::= whole " " unit "s ago" | "last " whole " " (unit | "hour") "s"
near ::= ("this " | "last ") unit | {_any_of(names.NEAR_DAYS + names.WEEKDAYS)}
in-year ::= ([1-9] [0-9]? " ")? month | "q" [1-4] | "h" [12] | named
month ::= {_any_of(names.MONTHS)}
named ::= {_any_of(names.SEASONS + names.HOLIDAYS)}
year ::= [12] [0-9]{{3}} | "this year" | "last year"
unit ::= {_any_of(names.UNITS)}
whole ::= [1-9] [0-9]{{0,3}}
number ::= "-"? [0-9]{{1,12}} ("." [0-9]{{1,4}})? "%"?
"""
