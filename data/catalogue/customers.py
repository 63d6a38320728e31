"""Tells customers apart, and finds the name to show for each."""

from data.catalogue.draft import Draft, first_of, ref
from data.catalogue.layouts import Layout
from data.joins import count_orphans

_BUYER = ("customer_id", "email", "customer", "company", "family_name")
_NOBODY = "guest|walk.?in|cash|anonymous|unknown|n/?a|none|-+"


def _name_in(layout: Layout, is_list: bool) -> str | None:
    """SQL for a customer's name. The company is preferred where nearly every row has one."""
    company, given, family = (layout.get(slot) for slot in ("company", "given_name", "family_name"))
    whole = layout.get("customer", "description") if is_list else layout.get("customer")
    person = ref(whole) if whole else None
    if given and family and not whole:
        person = f"nullif(concat_ws(' ', {ref(given)}, {ref(family)}), '')"
    if company and company.nulls <= layout.table.rows / 5:
        return first_of([ref(company), person if company.nulls else None])
    return person


def read_customers(draft: Draft) -> None:
    named = (at for at in (draft.orders, draft.lines) if at and at.get(*_BUYER))
    orders, lists = next(named, draft.orders), draft.of_kind("customers")
    above = draft.above(orders.table.name) if orders else []
    people = next((at for at in above if at in lists), None)
    if listed := people or next(iter(lists), None):
        key = listed.table.key
        draft.name("customer_id", listed.table.column(key) if key else listed.get("customer_id", "email"))
    if orders:
        _of_orders(draft, orders, people)
    if listed and (people or "customer_key" not in draft.values):
        draft.give("customer", listed.table.name, _name_in(listed, True), "text", "the customer's name")
        draft.name("email", listed.get("email"))
    if "customer_key" in draft.values:
        draft.name("email", draft.sold("email"))
        draft.values.setdefault("customer", draft.values.get("email", draft.values["customer_key"]))


def _of_orders(draft: Draft, orders: Layout, people: Layout | None) -> None:
    table, own_name, email = orders.table.name, _name_in(orders, False), orders.get("email")
    join = next((j for j in draft.joins if people and (j.many, j.one) == (table, people.table.name)), None)
    code = orders.get("customer_id") or (orders.table.column(join.many_column) if join else None)
    named = orders.get("customer", "email")
    # Some marketplaces give each order a customer id of its own, and keep the person's in the list.
    if people and join and (person := people.get("customer_id")) and "unique" in person.name.lower():
        code = person
    elif code and named and not join and code.distinct * 2 < named.distinct:
        code = None  # an account in the ledger, which many customers share

    def known(sql: str) -> str:
        guest = "|0" if orders.platform or email else ""
        nobody = f"regexp_full_match({sql}::VARCHAR, '(?i)({_NOBODY}{guest})( customer| sale)?')"
        return f"CASE WHEN NOT {nobody} THEN {sql} END" if draft.any_row(table, nobody) else sql

    address = email and ref(email)
    if address and draft.any_row(table, f"{address} <> lower({address})"):
        address = f"lower({address})"
    key = known(ref(code)) if code and code != email else None
    kind = code.kind if code and key else "text"
    if address and (not key or draft.any_row(table, f"{key} IS NULL AND {address} NOT NULL")):
        key, kind = first_of([address, key and f"{key}::VARCHAR"]), "text"  # guests have no id
    elif key and own_name and draft.any_row(table, f"{key} IS NULL AND {known(own_name)} NOT NULL"):
        key, kind = first_of([f"{key}::VARCHAR", known(own_name)]), "text"
    key = key or (own_name and known(own_name))
    draft.give("customer_key", table, key, kind, "who ordered")

    listed_name = _name_in(people, True) if people else None
    if not key or (listed_name and not (join and (own_name or address) and count_orphans(draft.db, join)[0])):
        return
    names = f"count(DISTINCT coalesce({own_name}, ''))"
    if own_name and draft.rows(table, "1", f"WHERE {key} NOT NULL GROUP BY {key} HAVING {names} > 1 LIMIT 1"):
        own_name = f"if({key} IS NULL, {own_name}, max({own_name}) OVER (PARTITION BY {key}))"
    is_whole = own_name and not draft.any_row(table, f"{_name_in(orders, False)} IS NULL AND {key} NOT NULL")
    shown = first_of([listed_name, own_name, None if is_whole else f"{key}::VARCHAR"])
    if listed_name or own_name:
        draft.give("customer", table, shown, "text", "the customer's name")
    draft.name("email", email)
