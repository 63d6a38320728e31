"""What shop.toml says about roles, which goes before anything inferred."""

import re
from collections.abc import Mapping
from dataclasses import replace

from data.catalogue.draft import mentions, ref
from data.catalogue.layouts import all_roles, names
from data.catalogue.statuses import left_out_sentence
from data.config import ShopConfig
from data.errors import ShopError
from data.joins import reachable
from data.names import numbered_apart, resolve, words
from data.schema import Column, Schema

_SALES = {("revenue",), ("sale",), ("turnover",), ("taking",), ("매출",), ("umsatz",), ("销售额",)}
_KINDS = {"numbers": ("integer", "number"), "true or false": ("boolean",), "dates": ("date", "timestamp")}


def _roles(config: ShopConfig) -> dict[str, str]:
    known = [*all_roles(), "unit_price"]
    return {resolve(role, known, "role", "roles"): text for role, text in config.roles.items()}


def given_columns(schema: Schema, config: ShopConfig) -> dict[str, Column]:
    """The roles that shop.toml gives to columns of the files. Other roles are worked out from these."""
    given = {}
    for role, text in _roles(config).items():
        table, _, name = text.replace('"', "").partition(".")
        if not text or text.lower() in map(str.lower, config.fields) or table in schema.unreadable:
            continue
        if not name:
            raise ShopError(f'shop.toml: roles.{role}: write "table.column", the name of a field, or "".')
        found = schema.tables[resolve(table, schema.tables, "table", f"roles.{role}")]
        column = found.column(resolve(name, (c.name for c in found.columns), "column", f"roles.{role}"))
        given[role] = _checked(role, column)
    return given


def _needed(role: str) -> str:
    if role in names()["numbers"] or role == "sale_refund":
        return "numbers"
    if role in ("counts", "cancelled", "unfulfilled"):
        return "true or false"
    return "dates" if role.endswith("_date") else ""


def fits(role: str, column: Column) -> bool:
    return not _needed(role) or column.kind in _KINDS[_needed(role)]


def _checked(role: str, column: Column) -> Column:
    if not fits(role, column) and not column.problem:
        raise ShopError(
            f"shop.toml: roles.{role}: {column.name} must hold {_needed(role)}. Name another column."
        )
    return column


def _left_out(test: str, name: str, status: Column | None) -> str:
    """A sentence on what a test leaves out. It names the statuses if the test is only about those."""
    values = re.findall(r"'([^']+)'", test)
    drops = re.search(r"<>|\bNOT\b", test) and not re.search(r"\b(AND|OR|LIKE)\b", test)
    if status and status.name in test and values and drops:
        return left_out_sentence(values)
    return f"Rows that {name} does not count are left out."


def with_overrides(schema: Schema, config: ShopConfig, given: Mapping[str, Column]) -> Schema:
    """The schema with shop.toml's roles applied. Its fields must already be in the schema."""
    catalogue, tables = schema.catalogue, dict(schema.tables)
    fields = {column.name.lower(): column for column in schema.columns if column.sql}
    own = {role: column for role, column in given.items() if role != "unit_price"}
    sold = catalogue.roles.get("sales")
    if "discount" in own and "discount" in catalogue.roles and sold and own["discount"].name in sold.about:
        del own["discount"]  # it may be a percentage, and what it took off has been worked out
    named = _roles(config)
    own |= {role: _checked(role, fields[t.lower()]) for role, t in named.items() if t.lower() in fields}
    removed = {role for role, text in named.items() if not text}
    amounts = [column for column in fields.values() if column.role == "measure"]
    revenues = [c for c in amounts if words(c.name) in _SALES]
    revenues += [c for c in amounts if _SALES & set(map(words, c.synonyms))]
    if revenues:
        own.setdefault("sales", revenues[0])
    roles, left_out = catalogue.roles | own, catalogue.left_out

    def add(role: str, sql: str, like: Column) -> None:
        """Adds a role as a field, so that the user's SQL runs only in the locked-down database."""
        read = [name for name in tables if mentions(sql, name)] or [like.table]
        for table in (tables[name] for name in read if set(read) <= reachable(schema.joins, name)):
            name = numbered_apart([*(c.name for c in (*table.columns, *table.derived)), f"_{role}"])[-1]
            roles[role] = replace(like, table=table.name, name=name, sql=sql, once_per=None, derived=True)
            tables[table.name] = replace(table, derived=(*table.derived, roles[role]))
            return

    sales, inferred = own.get("sales"), catalogue.roles.get("counts")
    if sales and "counts" not in own and (sales.where or not inferred):
        test = f"coalesce({sales.where or 'true'}, false)"
        add("counts", test, Column(sales.table, "", "boolean", "flag", about="whether it is a sale"))
        if sales.where:
            left_out = _left_out(sales.where, sales.name, catalogue.roles.get("status"))
    if inferred and roles["counts"] != inferred and (refund := catalogue.roles.get("sale_refund")):
        # An order's refund comes off if the order is counted, and a credit note if it is not counted itself.
        test = roles["counts"].sql or ref(roles["counts"])
        add("sale_refund", f"CASE WHEN ({test}) = {ref(inferred)} THEN {ref(refund)} END", refund)
    if "counts" in own:
        left_out = _left_out(own["counts"].sql or "", own["counts"].name, catalogue.roles.get("status"))
    if "refund" in own and own["refund"].sql:
        roles["sale_refund"] = own.get("sale_refund", own["refund"])
    catalogue = replace(
        catalogue,
        roles={role: column for role, column in roles.items() if role not in removed},
        doubts=tuple(doubt for doubt in catalogue.doubts if doubt.roles[0] not in {*own, *removed}),
        left_out=left_out,
        notes=() if sales else catalogue.notes,
        wanted={role: text for role, text in catalogue.wanted.items() if role not in roles}
        | dict.fromkeys(removed, "Its column was switched off."),
    )
    return replace(schema, tables=tables, catalogue=catalogue)
