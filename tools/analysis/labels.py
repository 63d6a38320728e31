"""What people call a column, a filter and a coded value."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from data.errors import ShopError
from data.names import words
from data.schema import Column
from data.shop import Shop
from data.vocabulary import STAFF
from tools.analysis.query import reference
from tools.formats import capitalised
from tools.sql.run import run_query

_REGIONS = ("state", "province", "county", "region", "territory", "prefecture")
_GROUPS = ("segment", "category", "group", "line", "tier", "department", "class", "range", "region")
_SITES = ("store", "branch", "location", "outlet", "warehouse")
_CODED = {"status", "reason", "disposition", "method", "gateway", "channel", "source", "type"}
# WooCommerce's payment gateways, and Amazon's fulfilment networks.
_PLATFORM_CODES = {"bacs": "Bank transfer", "cod": "Cash on delivery", "AFN": "Amazon", "MFN": "Merchant"}
_PLACE_CODE = re.compile("[A-Z]{2,3}")
_PHRASE_END = re.compile(r", | [|–—-] ")
_OPTION = re.compile(r"(?:^|,)(\w[\w ]*):(?=\S)([^,]+)")  # Color:Chestnut,Size:36
LONG_TITLE, MOST_TITLES = 6, 20_000  # words, products


def column_label(role: str, spoken: str) -> str:
    """What to call a column: its role, where its own name is an export's long form or an abbreviation."""
    own, name = words(spoken), role.replace("_", " ")
    name = {"sku": "SKU", "vendor": "supplier" if spoken.startswith("sup") else name}.get(role, name)
    if role == "region":
        name = next((word for word in own if word in _REGIONS), spoken)
    if role != "status" and words(name)[0] in own:
        return "billing " * ("billing" in own) + name.replace("province", "state/province")
    is_cut_short = len(own) == 1 and (name.startswith(spoken) or not re.search("[aeiou]", spoken))
    return name if is_cut_short or own == ("order", "status") else spoken


def filter_label(role: str, noun: str, name: str) -> str:
    """Words for a filter on a column that is no product, customer or place: "via PayPal", "marked paid"."""
    noun = noun.removesuffix(" name")
    noun = re.sub(r"\b(country|province) code$", r"\1", noun)
    last = re.split("[ -]", noun)[-1]
    if last in ("state", "province", "county", "country", "city") and role != "status":
        return f"in {name}"
    if last in _SITES:
        return f"at {name}"
    if role in ("payment_method", "channel"):
        return name.lower() if re.fullmatch("(?i)online|in.store", name) else f"via {name}"
    if role == "shipping_method":
        return f"via {name}" if re.search("(?i)ship|deliver", name) else f"via {name} shipping"
    if role == "status":
        return f"marked {name}"
    if last in _GROUPS and " and " not in name:
        return f"in {name}" if last in name.lower() else f"in the {name} {noun}"
    if role in ("order", "sku") or last in STAFF or last == "supplier":
        return f"for {noun.replace('sku', 'SKU')} {name}"
    if noun in ("gender", "sex", "customer type") and len(name) > 1:
        return f"for {name.lower()} customers"
    if noun in ("account type", "client type", "order type") and len(name) > 1:
        return f"for {name.lower()} {noun.split()[0]}s"
    if "modifier" in noun:
        return f"with {name}"
    if last in ("code", "id", "number") or name[:1].isdigit():
        return f"with {noun} {name}"
    return (
        f"with the {name} {noun}" if last in ("discount", "plan", "option") else f"with {name} as the {noun}"
    )


def in_askers_words(text: str, question: str) -> str:
    """Says "invoice" or "transaction" for "order", where the question does."""
    found = re.search(r"(?i)\b(inv(oice)?|transaction)s?\b", question)
    if not found or re.search(r"(?i)\border", question):
        return text
    noun = "transaction" if found[1].lower() == "transaction" else "invoice"
    text = re.sub(
        r"(?m)(^|^- |\. )Order(?=s? )", rf"\1{noun.title()}", re.sub(r"(?<= )order(?=s?\b)", noun, text)
    )
    return text.replace("an transaction", "a transaction")


def with_short_names(shop: Shop, text: str) -> str:
    """Cuts long product titles in a text to their first phrase, if that is unique, and tidies variants."""
    roles = shop.schema.catalogue.roles
    titles, variants = (
        shop.values(roles[role], MOST_TITLES) if role in roles else [] for role in ("product", "variant")
    )
    for options in (variant.rpartition(" - ")[2] for variant in variants if ":" in variant):
        if options in text and not _OPTION.sub("", options) and options[:1].isalpha():
            pairs = _OPTION.findall(options)
            said = (
                value if re.match(r"\D{3}", value) else f"{name.lower()} {value}" for name, value in pairs
            )
            text = re.sub(rf"{re.escape(options)}(?!\w|,\w)", ", ".join(said).replace("\\", r"\\"), text)
    long = [title for title in titles if len(title.split()) >= LONG_TITLE and title in text]
    if long and len(titles) < MOST_TITLES:
        uses = Counter(_PHRASE_END.split(title)[0].lower() for title in titles)
        for title in sorted(long, key=len, reverse=True):
            head = _PHRASE_END.split(title)[0]
            text = text.replace(title, head) if " " in head and uses[head.lower()] == 1 else text
    return text


def spelled_out(shop: Shop, column: Column | None, values: Iterable[object]) -> dict[object, str]:
    """The values that are codes, each in words: "California (CA)", "Damaged by carrier"."""
    if column is None:
        return {}
    roles, texts = shop.schema.catalogue.roles, {value for value in values if isinstance(value, str)}
    named = {*words(column.name), *(w for role in roles if roles[role] == column for w in words(role))}
    codes = sorted(filter(_PLACE_CODE.fullmatch, texts))
    if codes and named & {"country", *_REGIONS} and "status" not in named:
        places = _countries(codes) if "country" in named else _regions(shop, column)
        return {code: f"{places[code]} ({code})" for code in codes if code in places}
    return {text: in_words(text) for text in texts} if named & _CODED and "id" not in named else {}


def in_words(code: str) -> str:
    if re.fullmatch("wc-[a-z-]+|[a-z]+(_[a-z]+)*|[A-Z]+(_[A-Z]+)+|[A-Z]{6,}", code):
        return _PLATFORM_CODES.get(code) or capitalised(re.sub("[-_]", " ", code.removeprefix("wc-")).lower())
    return _PLATFORM_CODES.get(code, code)


def _countries(codes: list[str]) -> dict[str, str]:
    from pycountry import countries

    found = {code: countries.get(alpha_2=code) or countries.get(alpha_3=code) for code in codes}
    return {code: getattr(country, "common_name", country.name) for code, country in found.items() if country}


def _regions(shop: Shop, column: Column) -> dict[str, str]:
    """WA is Washington or Western Australia, so a code is spelled only where its rows are of one country."""
    from pycountry import countries, subdivisions

    pairs: list[tuple[str, str]] = []
    with suppress(ShopError):
        rows = run_query(shop, f"SELECT DISTINCT {reference(column)}, by.country FROM shop").rows
        pairs = [(str(code), str(country)) for code, country in rows if code and country]
    if not pairs and len(codes := shop.values(column, 100)) > 2:  # the one country that has them all
        known = {region.code for region in subdivisions}
        fitting = (c.alpha_2 for c in countries if all(f"{c.alpha_2}-{code}" in known for code in codes))
        pairs = [(code, country) for country in fitting for code in codes]
    names: dict[str, set[str]] = {}
    for code, country in pairs:
        region = None
        with suppress(LookupError):
            region = subdivisions.get(code=f"{countries.lookup(country).alpha_2}-{code}")
        names.setdefault(code, set()).add(region.name if region else "")
    return {code: min(found) for code, found in names.items() if len(found) == 1 and all(found)}
