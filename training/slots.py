"""Fills an example's slots, the same way in the message and in the steps."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

from training import periods
from training.periods import Worded

SLOT = re.compile(r"\{([a-z_]+)(\d?)\}")
# The measures that fit nearly any sentence come up more often.
COMMON_MEASURES = ["sales"] * 8 + ["orders", "units"] * 3 + ["profit", "average_order_value", "refunds"] * 2


@cache
def words(name: str) -> list[str]:
    return (Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="utf-8").splitlines()


@cache
def wordings(name: str) -> dict[str, list[str]]:
    return {form: ways.split(", ") for form, ways in (line.split(": ") for line in words(name))}


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def recased(rng: Random, name: str) -> str:
    return name.lower() if rng.random() < 0.35 else name


def patterned(rng: Random, pattern: str) -> str:
    """A random digit for each 9, and a random capital for each @."""
    pools = {"9": string.digits, "@": string.ascii_uppercase}
    return "".join(rng.choice(pools.get(mark, mark)) for mark in pattern)


def goods(rng: Random, inflect: Callable[[str], str] = str) -> str:
    noun, name, quality = (
        inflect(rng.choice(words("goods"))),
        rng.choice(words("names")),
        rng.choice(words("qualities")),
    )
    model = rng.choice(
        [str(rng.randint(2, 12)), "Pro", "Mini", "Plus", "XL", "II", patterned(rng, "@9"), "300"]
    )
    ways = [noun, f"{quality} {noun}", f"{name} {noun.title()}", f"{name} {model} {noun}"]
    return rng.choices([*ways, f"{name} {quality} {noun}".title()], [8, 5, 3, 1, 1])[0]


def product(rng: Random) -> str:
    size = rng.choice(["2", "5", "Pro", "Lite", "40L", "500", "X", "2.0", "250g", "Max 3"])
    ways = [goods(rng), rng.choice(words("product_names")), f"{rng.choice(words('names'))} {size}"]
    return recased(rng, rng.choices(ways, [13, 5, 2])[0])


def person(rng: Random) -> str:
    first, last = rng.choice(words("first_names")), rng.choice(words("last_names"))
    return recased(rng, f"{first} {last}")


def email(rng: Random) -> str:
    first, last = rng.choice(words("first_names")), rng.choice(words("last_names"))
    user = rng.choice(
        [f"{first}.{last}", f"{first[0]}{last}", f"{first}{rng.randint(1, 99)}", f"{first}_{last[0]}"]
    )
    host = rng.choice(["example.com", "example.org", "example.net", "mail.example", "post.example.co.uk"])
    return re.sub(r"[^a-z0-9._@]", "", unicodedata.normalize("NFKD", f"{user}@{host}".lower()))


def order(rng: Random) -> str:
    patterns = [
        "#1999",
        "#9999",
        "#19999",
        "19999",
        "59999",
        "4999",
        "799999",
        "@@-9999",
        "@-99999",
        "ORD-99999",
    ]
    patterns += [
        "#@9999",
        "SO99999",
        "INV-2029-999",
        "119-9999999-9999999",
        "#@9999999",
        "@@999999",
        "@@-2019-199999",
    ]
    return patterned(rng, rng.choice(patterns))


def code(rng: Random) -> str:
    stem = rng.choice(words("codes"))
    return stem + rng.choice(["", "5", "10", "10", "15", "20", "25", "50", "2026", "-30"])


def count(rng: Random) -> Worded:
    value = rng.choice([3, 5, 10, rng.randint(2, 9), rng.randint(2, 20)])
    return periods.number(rng, value), str(value)


def amount(rng: Random) -> Worded:
    value = rng.choice([1, 1, 2, 5, 15, 25, 75, rng.randint(2, 99)]) * rng.choice([10, 10, 100, 100, 1000])
    digits = rng.choice([str(value), f"{value:,}"])
    if value >= 1000 and rng.random() < 0.4:
        digits = f"{value / 1000:g}{rng.choice('kkK')}"
    elif value < 100 and rng.random() < 0.2:
        digits = f"{value - 1}.99"
        return rng.choice(["", "$", "£"]) + digits, digits
    ways = ["{}"] * 5 + ["${}"] * 5 + ["£{}", "£{}", "€{}", "{} dollars", "{} euros", "{} bucks", "{} quid"]
    return rng.choice(ways).format(digits), str(value)


def measure(rng: Random) -> Worded:
    form = rng.choice([*wordings("measures"), *COMMON_MEASURES])
    return rng.choice(wordings("measures")[form]), form


def column(rng: Random, kind: str) -> str:
    """The name of a `text` or `number` column that no built-in word stands for."""
    if rng.random() < 0.7:
        return rng.choice(words(f"{kind}_columns"))
    name = f"{rng.choice(words('subjects'))} {rng.choice(words(f'{kind}_heads'))}"
    return rng.choices([name, name.title(), name.replace(" ", "_")], [8, 1, 1])[0]


def field(rng: Random, many: bool = False) -> Worded:
    if rng.random() < 0.25:
        name = column(rng, "text")
        name = plural(name) if many and not name.endswith("s") else name
        return name, f'"{name}"'
    form = rng.choice([*wordings("fields"), "product", "product", "category", "country", "customer"])
    return rng.choice(wordings("fields")[form]).split("/")[many], form


def one_of(name: str, recase: bool = False) -> Callable[[Random], str]:
    return lambda rng: recased(rng, rng.choice(words(name))) if recase else rng.choice(words(name))


FILLERS: dict[str, Callable[[Random], str | Worded]] = {
    "product": product,
    "products": lambda rng: recased(rng, goods(rng, plural)),
    "category": one_of("categories", recase=True),
    "brand": one_of("brands", recase=True),
    "place": one_of("places", recase=True),
    "channel": one_of("channels", recase=True),
    "person": person,
    "email": email,
    "code": code,
    "order": order,
    "number_column": lambda rng: column(rng, "number"),
    "text_column": lambda rng: column(rng, "text"),
    "things": one_of("things"),
    "term": one_of("terms"),
    "n": count,
    "amount": amount,
    "when": periods.when,
    "period": periods.period,
    "measure": measure,
    "field": field,
    "fields": lambda rng: field(rng, many=True),
}


def fill(rng: Random, previous: str, message: str, steps: str) -> tuple[str, str, str]:
    """The three parts with their slots filled. Two slots never get the same meaning."""
    chosen: dict[str, Worded] = {}
    for slot in SLOT.finditer(f"{previous} {message} {steps}"):
        if slot[1] not in FILLERS:
            raise ValueError(f"there is no slot {slot[0]}")
        while slot[0] not in chosen:
            made = FILLERS[slot[1]](rng)
            worded = (made, made) if isinstance(made, str) else made
            if all(worded[1].lower() != form.lower() for _, form in chosen.values()):
                chosen[slot[0]] = worded

    def side(text: str, which: int) -> str:
        return SLOT.sub(lambda slot: chosen[slot[0]][which], text)

    return side(previous, 1), side(message, 0), side(steps, 1)
