"""Finds one name for each product, under which its sales, stock, returns and reviews meet."""

from data.catalogue.draft import ITEMS, PRODUCTS, VARIANTS, Draft, Value, first_of, ref
from data.catalogue.layouts import ITEM, PRICES, Layout
from data.catalogue.refunds import order_in
from data.catalogue.short_names import Sold, in_full
from data.joins import count_orphans
from data.names import Vocabulary, literal, quote
from data.schema import Column, Kind

GROUPS = {"category": Vocabulary("category genre department"), "vendor": Vocabulary("@supplier brand")}
_FACTS = (*ITEM, "parent_sku", "variant", "category", "vendor", "price", "cost")


def _is_list(layout: Layout) -> bool:
    return layout.kind in ("products", "inventory")


def _name(draft: Draft, layout: Layout) -> Column | None:
    is_coded = layout.get("sku", "product_id", "quantity", *PRICES)
    if layout.profile or not (_is_list(layout) or (layout is draft.lines and is_coded)):
        return layout.get("product")
    label = layout.table.label if _is_list(layout) else ()
    # In a table of orders, a bare Name is as likely the customer's.
    plain = [c for c in layout.all("description") if layout is not draft.orders or c.name.lower() != "name"]
    named = layout.get("product")
    if named and not (plain and (named.role == "id" or named.name.lower().endswith("description"))):
        return named
    return next(iter(plain), None) or (layout.table.column(label[0]) if label else None)


def _fact(draft: Draft, layout: Layout, fact: str) -> Column | None:
    if fact == "product":
        return _name(draft, layout)
    if fact in ("price", "cost"):
        slots = ("unit_price", "price") if fact == "price" else ("unit_cost", "cost", "line_cost")
        return layout.get(*slots) if _is_list(layout) else None
    if found := layout.get(fact, *(["type"] if fact == "category" and layout.kind == "products" else [])):
        return found
    if fact == "product_id" and _is_list(layout) and layout.table.key and not layout.profile:
        return layout.table.column(layout.table.key)
    for other in draft.above(layout.table.name)[1:] if fact in GROUPS else ():
        if GROUPS[fact].within(other.table.title) and other.table.label:
            return other.table.column(other.table.label[0])
    return None


def read_products(draft: Draft) -> str | None:
    """Returns the SQL for the unit cost of a line's product."""
    facts = [*filter(None, [draft.lines]), *draft.of_kind("returns", "refunds", "reviews")]
    members = [
        at
        for at in (*draft.of_kind("products", "inventory"), *facts)
        if at.get(*ITEM) or _fact(draft, at, "product") or any(map(_is_list, draft.above(at.table.name)))
    ]
    if not members:
        if draft.lines:
            draft.name("category", draft.lines.get("category"))
        return None
    start = draft.lines if draft.lines in members else members[0]
    chain = [at for at in reversed(draft.above(start.table.name)) if at in members]
    if not _already_meet(draft, members, chain):
        _derive(draft, members)
        key = draft.keys.get(draft.lines.table.name) if draft.lines else None
        if not key or "cost" not in draft.values:
            return None
        return f"(SELECT {quote(VARIANTS)}.{quote('cost')} FROM {VARIANTS} WHERE _variant = {key.sql})"
    for fact in ("product", "variant", "category", "vendor", "sku", "price", "cost"):
        for layout in reversed(chain) if fact in ("variant", "price", "cost", "sku") else chain:
            draft.name(fact, _fact(draft, layout, fact))
    code = _fact(draft, chain[0], "product_id") or chain[0].get("sku")
    draft.name("product", code)
    for layout in filter(_is_list, reversed(chain)):
        draft.name("sku", _fact(draft, layout, "product_id"))
    draft.name("sku", code)
    is_own = chain[0].kind == "products" and code != chain[0].get("sku")  # a SKU may be only a variant's
    draft.name("product_key", code if is_own else None)
    if "product" in draft.values:
        draft.values.setdefault("product_key", draft.values["product"])
    return draft.sql("cost") if start is draft.lines else None


def _already_meet(draft: Draft, members: list[Layout], chain: list[Layout]) -> bool:
    """Whether the shop's own joins lead every table to one list that names all its products."""
    home = chain[0]
    for layout in members:
        name = _name(draft, layout)
        if layout.get("full_name") or layout.all("variant")[1:] or (name and not _name(draft, home)):
            return False
        has_own_cost = layout not in chain and _fact(draft, layout, "cost")
        if has_own_cost or home not in draft.above(layout.table.name):
            return False
        lists = [at.table.name for at in members if _is_list(at)]
        for join in (j for j in draft.joins if name and j.many == layout.table.name and j.one in lists):
            if count_orphans(draft.db, join)[0] or layout.table.column(join.many_column).nulls:
                return False
    return True


def _text(draft: Draft, layout: Layout, fact: str) -> str | None:
    if fact == "variant" and (options := layout.slots.get("variant")):
        joined_up = f"concat_ws(' / ', {', '.join(map(ref, options))})"
        return f"nullif(nullif({joined_up}, ''), 'Default Title')"
    column = _fact(draft, layout, fact)
    return f"{ref(column)}{'' if fact in ('price', 'cost') else '::VARCHAR'}" if column else None


def _key(draft: Draft, layout: Layout, members: list[Layout]) -> str:
    """SQL for a row's variant: its SKU, that of the row it points at, or else its id or name."""
    lists = [at for at in draft.above(layout.table.name)[1:] if at in members and _is_list(at)]
    codes = [_text(draft, at, "sku") for at in (layout, *lists)]
    by_name = any(at.get("full_name") or (at.profile and not at.get("product_id")) for at in members)
    facts = ("full_name", "product", "product_id") if by_name else ITEM[1:]
    names = [_text(draft, at, fact) for fact in facts for at in (*lists, layout)]
    name, variant = first_of(names), _text(draft, layout, "variant")
    named = f"{name} || coalesce(' - ' || {variant}, '')" if name and variant else name
    key = f"lower({first_of([*codes, named]) or 'NULL'})"
    needed = layout.get(layout.profile.get("row_needs", ""))
    return f"if({ref(needed)} IS NULL, NULL, {key})" if needed else key


def _has_shared_skus(draft: Draft, lines: Layout, members: list[Layout]) -> bool:
    """Whether a SKU stands for all sizes and colours, so that only a line knows which was bought."""
    sku, variant = lines.get("sku"), _text(draft, lines, "variant")
    if not sku or not variant or any(at.get("variant", "full_name") for at in members if _is_list(at)):
        return False
    rest = f"WHERE {ref(sku)} NOT NULL GROUP BY {ref(sku)} HAVING count(DISTINCT {variant}) > 1 LIMIT 1"
    return bool(draft.rows(sku.table, "1", rest))


def _as_sold(draft: Draft, log: Layout, name: str, members: list[Layout], key: str) -> tuple[str, str]:
    """The product and the key of a row of returns, whose name may be short for a title."""
    order = f"coalesce({order_in(draft, log) or 'NULL'}, '')"
    rows = draft.rows(log.table.name, f"DISTINCT {order}, {name}", f"WHERE {name} NOT NULL ORDER BY ALL")
    titles: set[str] = set()
    orders: dict[str, list[Sold]] = {number: [] for number, _ in rows if number}
    for at in (at for at in members if _is_list(at) or at is draft.lines):
        table = at.table.name
        above = [other for other in reversed(draft.above(table)) if other in members]
        if title := first_of(_text(draft, a, fact) for fact in ("product", "full_name") for a in above):
            number = (at is draft.lines and draft.order_of(table)) or "NULL"
            items = f"DISTINCT {number}::VARCHAR, {title}, {_key(draft, at, members)}"
            for sold_in, sold, variant in draft.rows(table, items, f"WHERE {title} NOT NULL"):
                titles.add(sold)
                orders.get(sold_in, []).append((sold, variant))
    if not (found := in_full(rows, titles, orders)):
        return name, key
    lists = zip(*((*row, *sold) for row, sold in found.items()), strict=True)
    columns = ", ".join(f"unnest([{', '.join(map(literal, values))}])" for values in lists)
    short = f"(SELECT {columns}) _short(_order, _name, _title, _key)"
    match = f"FROM {short} WHERE _order = {order} AND _name = {name}"
    return f"coalesce((SELECT min(_title) {match}), {name})", f"coalesce((SELECT min(_key) {match}), {key})"


def _derive(draft: Draft, members: list[Layout]) -> None:
    """A table of every variant that any file mentions, and one of the products that they belong to."""
    selects, known, whole = [], set(), [-1]
    for rank, layout in enumerate(members):
        table, key = layout.table.name, _key(draft, layout, members)
        facts = {fact: _text(draft, layout, fact) for fact in _FACTS}
        if layout is draft.lines and _has_shared_skus(draft, layout, members):
            own = f"concat_ws(' - ', {facts['product'] or facts['sku']}, {facts['variant']})"
            draft.give("variant", table, own, "text")
            facts["variant"] = None
        is_log = layout.kind in ("returns", "refunds") and not facts["sku"]
        if is_log and facts["product"] and not (facts["product_id"] or facts["variant"] or layout.profile):
            facts["product"], key = _as_sold(draft, layout, facts["product"], members, key)
        known |= {fact for fact, sql in facts.items() if sql}
        items = ", ".join(
            f"{sql or ('NULL::INTEGER' if fact in ('price', 'cost') else 'NULL::VARCHAR')} AS {fact}"
            for fact, sql in facts.items()
        )
        # In a returns log or a list of costs, the "product" may be a variant, named as the platform does.
        is_loose = not (layout.profile or layout.kind == "reviews" or facts["variant"])
        items += f", {is_loose} AS is_loose, {rank} AS rank"
        rows = draft.query(table, f"{key} AS key, {items}")
        selects.append(f"SELECT *, count(*) AS n FROM ({rows}) GROUP BY ALL")
        if is_log:
            named = f"SELECT min(_variant) FROM {ITEMS} WHERE lower({ITEMS}.variant) = {key}"
            key = f"coalesce(({named} HAVING count(*) = 1), {key})"
        if layout.kind == "reviews" and not facts["sku"]:  # they are of a product, whichever its variant
            whole.append(rank)
            key = f"(SELECT _product FROM {ITEMS} WHERE _variant = {key})"
        draft.keys[table] = Value(table, key, "text", PRODUCTS if rank in whole else VARIANTS)
    best = ", ".join(f"first({f} ORDER BY rank, n DESC, {f}) FILTER ({f} NOT NULL) AS {f}" for f in _FACTS)
    sold = members.index(draft.lines) if draft.lines in members else -1
    items = f"""
        WITH said AS ({" UNION ALL ".join(selects)}),
        checked AS (SELECT *, is_loose AND lower(product) IN (SELECT lower(full_name) FROM said) AS is_full
            FROM said),
        seen AS (SELECT key, {best}, min(rank) AS rank, bool_or(rank = {sold}) AS is_sold
            FROM (SELECT * REPLACE (if(is_full, NULL, product) AS product,
                if(is_full, product, full_name) AS full_name) FROM checked)
            WHERE key NOT NULL GROUP BY key),
        split AS (SELECT *, nullif(regexp_extract(full_name, '^(.+) - (.+)$', 1), '') AS stem,
            regexp_extract(full_name, '^(.+) - (.+)$', 2) AS ending FROM seen),
        titled AS (SELECT *, coalesce(product,
            (SELECT parent.full_name FROM seen parent WHERE parent.key = lower(split.parent_sku)), CASE
            WHEN full_name IN (SELECT product FROM seen) THEN full_name
            WHEN stem IN (SELECT coalesce(product, full_name) FROM seen) OR contains(ending, ' / ')
                OR count(DISTINCT full_name) OVER (PARTITION BY stem) > 1 THEN stem
            END, full_name) AS title FROM split),
        named AS (SELECT *, coalesce(
            if(product_id IS NULL, title,
                first(title ORDER BY title IS NULL, rank, title) OVER (PARTITION BY product_id)),
            sku, product_id) AS shown FROM titled)
        SELECT *, first(shown ORDER BY rank, shown) OVER (PARTITION BY lower(shown)) AS name FROM named"""
    # A line with no SKU takes its product's cost, if all the variants that have one agree.
    is_usual = "is_sold AND sku IS NULL AND min(cost) OVER family = max(cost) OVER family"
    option = "coalesce(' - ' || coalesce(variant, if(stem = name, ending, NULL)), '')"
    draft.tables[ITEMS] = (
        "SELECT key AS _variant, name AS _product, sku, "
        f"if(is_sold OR coalesce(sku, variant, price::TEXT) NOT NULL, name || {option}, NULL) AS variant, "
        f"price, coalesce(cost, if({is_usual}, min(cost) OVER family, NULL)) AS cost, "
        "category AS _category, vendor AS _vendor, rank AS _rank "
        f"FROM ({items}) WINDOW family AS (PARTITION BY name) ORDER BY key"
    )
    draft.tables[VARIANTS] = (
        f"SELECT * EXCLUDE (_category, _vendor, _rank) FROM {ITEMS} WHERE _rank NOT IN {(*whole, -1)}"
    )
    grouped = ", ".join(f"first(_{f} ORDER BY _rank, _{f}) FILTER (_{f} NOT NULL) AS {f}" for f in GROUPS)
    listed = sum(map(_is_list, members)) or len(members)  # what was only ever sold is no longer a product
    draft.tables[PRODUCTS] = (
        f"SELECT _product AS product, if(min(_rank) < {listed}, _product, NULL) AS _listed, {grouped} "
        f"FROM {ITEMS} WHERE _product NOT NULL GROUP BY _product ORDER BY 1"
    )
    known |= {"variant"} if "full_name" in known else set()
    for role, column in (("product", "product"), ("product_key", "_listed")):
        draft.give(role, PRODUCTS, f"{quote(PRODUCTS)}.{quote(column)}", "text")
    for fact in sorted(known - {*ITEM[1:], "parent_sku"}):
        table = PRODUCTS if fact in GROUPS else VARIANTS
        kind: Kind = "number" if fact in ("price", "cost") else "text"
        draft.give(fact, table, f"{quote(table)}.{quote(fact)}", kind)
