"""A log kept by hand calls a product by a few words of its title. This finds the title."""


def _words(text: str) -> str:
    return rf"regexp_extract_all(lower({text}), '[\pL\pN]+')"


def in_full(name: str, order: str | None, titles: list[str], sold: str) -> tuple[str, str]:
    """SQL for the title that a name stands for, and for its variant's key if its order shows that.

    `titles` are queries for a _title, and `sold` one for the lines' _order, _key and _title.
    """
    known = f"(SELECT DISTINCT _title FROM ({' UNION ALL '.join(titles)}))"
    is_short = f"lower({name}) NOT IN (SELECT lower(_title) FROM {known} WHERE _title NOT NULL)"

    def only(column: str, rows: str, shared: str) -> str:
        test = f"list_has_{shared}({_words('_title')}, nullif({_words(name)}, []))"
        return f"(SELECT min({column}) FROM {rows} AND {test} HAVING count(DISTINCT {column}) = 1)"

    anywhere = only("_title", f"{known} WHERE true", "all")
    if not order or not sold:
        return f"coalesce(if({is_short}, {anywhere}, NULL), {name})", "NULL"
    bought = f"({sold}) WHERE _order = {order}"
    title = f"coalesce({only('_title', bought, 'all')}, {anywhere}, {only('_title', bought, 'any')})"
    return (
        f"coalesce(if({is_short}, {title}, NULL), {name})",
        f"if({is_short}, {only('_key', bought, 'all')}, NULL)",
    )
