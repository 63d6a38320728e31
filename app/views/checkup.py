"""The report of `storedesk check`."""

import asyncio
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from app.errors import UsageError
from app.team import Team
from app.views.overview import overview, sales_warnings
from data.audit import table_warnings
from data.errors import ShopError
from data.names import suggestion
from data.schema import Column, Table
from index.clauses import wording
from index.passages import Passage
from models.errors import ModelError
from tools.rules.book import listed_lines, listing
from tools.web import probe

Report = dict[str, Any]


def check_up(team: Team, probes: bool = True) -> Report:
    """Warnings are about the shop's data. Errors are settings with which questions would fail."""
    schema, passages = team.shop.schema, team.library.passages()
    clauses = [warning for column in schema.columns if (warning := _clause_warning(column, passages))]
    errors: list[str] = []

    def tested(test: Callable[[], Any]) -> Any:
        try:
            return test()
        except (ShopError, ModelError, UsageError) as error:
            errors.append(str(error))
            return None

    workers = tested(lambda: list(team.workers)) or []
    return {
        "name": schema.name,
        "folder": str(team.shop.folder),
        "today": schema.today.isoformat(),
        **overview(team.shop),
        "tables": [_table(table) for table in schema.own_tables.values()],
        "joins": [str(join) for join in schema.own_joins],
        "orders": asdict(schema.orders) if schema.orders else None,
        "fields": [
            {"name": c.name, "table": c.table, "sql": c.sql, "where": c.where}
            for c in schema.columns
            if c.sql
        ],
        "documents": sorted({passage.file for passage in passages}),
        "rules": tested(lambda: listing(team.shop, team.library)) or [],
        "workers": workers,
        "models": (probes and tested(lambda: asyncio.run(_probe_models(team, workers)))) or [],
        "search": tested(lambda: probe(team.settings.search)) if probes else None,
        "warnings": [
            *sales_warnings(team.shop),
            *table_warnings(team.shop),
            *team.library.problems,
            *clauses,
        ],
        "errors": errors,
    }


async def _probe_models(team: Team, workers: list[str]) -> list[str]:
    try:
        own = {name: worker.model for name, worker in team.shop.config.workers.items() if name in workers}
        chats = dict.fromkeys(team.chat(role, own.get(role)) for role in ("planner", "synthesis", *workers))
        return [await chat.probe() for chat in chats]
    finally:
        await team.aclose()


def _table(table: Table) -> Report:
    columns = [
        {"name": column.name, "kind": column.kind, "role": column.role, "personal": column.personal}
        | ({"once_per": column.once_per} if column.once_per else {})
        for column in table.columns
        if not column.sql
    ]
    return {key: value for key, value in asdict(table).items() if key != "derived"} | {"columns": columns}


def _clause_warning(field: Column, passages: list[Passage]) -> str | None:
    if field.clause is None:
        return None
    source = field.clause.source
    text = " ".join(passage.text for passage in passages if _is_cited(passage, source))
    if not text:
        hint = suggestion(source, {passage.source for passage in passages})
        return f'Field {field.name} cites "{source}", which is not in the documents. {hint}'
    if not field.clause.text:
        return f"Field {field.name} has no clause_text, so a change to {source} would go unnoticed. Quote it."
    if wording(field.clause.text) not in wording(text):
        return (
            f'The clause of field {field.name} has changed: {source} no longer says "{field.clause.text}". '
            "Bring the field's sql and clause_text up to date."
        )
    return None


def _is_cited(passage: Passage, source: str) -> bool:
    """A file may be cited without its folder, and a heading covers those under it."""
    file, *headings = source.split(" > ")
    in_file = f"/{passage.file}".endswith(f"/{file}")
    return f"/{passage.source}".endswith(f"/{source}") or (in_file and set(headings) <= set(passage.headings))


def lines_of(report: Report) -> Iterator[str]:
    yield f"{report['name']} ({report['folder']}), as of {report['today']}"
    yield from (f"  {line}" for line in report["summary"])
    orders = report["orders"]
    found = orders and f"{orders['table']}, by {orders['id']}, dated by {orders['date'] or 'nothing'}"
    sections = {
        "You can ask about": textwrap.wrap(", ".join(report["can_ask"]), 100),
        "Not yet": [f"{', '.join(gap['measures'])}: {gap['remedy']}" for gap in report["cannot_ask"]],
        "Tables": [line for table in report["tables"] for line in _table_lines(table)],
        "Orders": [found or "none found; name their table under [orders] in shop.toml"],
        "Joins": report["joins"],
        "Fields": [
            f"{f['name']} = {f['sql']}" + (f" where {f['where']}" if f["where"] else "")
            for f in report["fields"]
        ],
        "Documents": report["documents"],
        "Rules (`storedesk rules --help` shows how to correct one)": listed_lines(report["rules"]),
        "Team": filter(None, [", ".join(report["workers"]), *report["models"], report["search"]]),
        "Warnings": report["warnings"] or ["none"],
        "Errors": report["errors"],
    }
    for title, lines in sections.items():
        if indented := [f"  {line}" for line in lines]:
            yield from ("", title, *indented)


def _table_lines(table: Report) -> Iterator[str]:
    key = f", key {table['key']}" if table["key"] else ""
    yield f"{table['name']} ({table['source']}): {table['rows']:,} rows{key}"
    yield "  " + ", ".join(f"{column['name']} ({column['kind']})" for column in table["columns"])
    if once := [c["name"] for c in table["columns"] if "once_per" in c and c["role"] == "measure"]:
        yield f"  Counted once an order: {', '.join(once)}."
    yield from (f"  {remark}" for remark in table["remarks"])
