"""Keeps the newest version of each record where downloads overlap. All its rows come from one part."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import duckdb

from data.names import quote
from data.reading.records import LATER, Records, past_dates, records_of
from data.schema import Table
from data.store import TARGET, scalar
from data.vocabulary import LINE, ORDER_AMOUNT, QUANTITY, STATUS

# An order passes from waiting to done to undone, and never back.
_STAGE = (
    "CASE WHEN regexp_matches({0}, '(?i)cancel|refund|void|return') THEN if({0} ILIKE 'partial%', 1, 2) "
    "WHEN regexp_matches({0}, '(?i)pending|processing|hold|authori|^un|^not|await|^open') THEN -1 ELSE 0 END"
)
_NEWEST = "row_number() OVER (PARTITION BY id ORDER BY changed DESC, stage DESC, part DESC)"


class Versions:
    """Each part's version of each record in the table being built. Parts are numbered from old to new."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, table: Table, records: Records, compared: Collection[str]
    ) -> None:
        self._db, self._table, self.records = db, table, records
        self._columns = [column for column in table.columns if column.name in compared]
        of_lines = (c.name for c in self._columns if LINE.within(c.name) and c.role != "measure")
        self._items = [name for name in of_lines if not STATUS.within(name)]
        self._by_day = records.identity == (records.date,) and table.column(str(records.date)).kind == "date"

    def from_parts(self, starts: Sequence[int]) -> None:
        """`starts` are the first rows of the parts after the first."""
        part = f"len(list_filter({list(starts)}::BIGINT[], lambda start: start <= rowid))"
        self._place(part)
        if self.records.kind == "orders" and (date := self.records.date):
            # A ledger has an order's sale and its refund on different days, and each is a record.
            days = "SELECT min(born)::DATE < max(born)::DATE AS differ FROM placed GROUP BY id, part"
            ((several, every),) = self._rows(f"SELECT coalesce(count_if(differ), 0), count(*) FROM ({days})")
            if several > max(1, every / 50):
                self.records = Records((*self.records.identity, date), "events", date)
                self._place(part)
        self._list()

    def from_repeats(self) -> None:
        """Where no header marks the parts, each later run of a record's rows is another version."""
        self._place("0")
        self._db.execute(
            """CREATE OR REPLACE TEMP TABLE placed AS
            SELECT * EXCLUDE (opens)
            REPLACE (count_if(opens) OVER (PARTITION BY id ORDER BY row)::INT - 1 AS part)
            FROM (SELECT *, id IS DISTINCT FROM lag(id) OVER (ORDER BY row) AS opens FROM placed)"""
        )
        self._list(cuts=False)

    def _place(self, part: str) -> None:
        def hashed(names: Sequence[str]) -> str:
            return f"hash({', '.join(map(quote, names)) or 0})"

        records, names = self.records, [column.name for column in self._columns]
        statuses = [c.name for c in self._columns if c.kind == "text" and STATUS.within(c.name)]
        later = [name for name in past_dates(self._table) if LATER.within(name) and name in names]
        steady = [name for name in names if name not in (*statuses, *later)]
        totals = [c.name for c in self._columns if c.role == "measure" and ORDER_AMOUNT.ends(c.name)]
        stages = [_STAGE.format(quote(name)) for name in statuses if records.kind in ("orders", "events")]
        # A spreadsheet drops an id's leading zeros, and a time's seconds.
        ids = [
            f"date_trunc('minute', {quote(name)})::VARCHAR"
            if name == records.date
            else f"ltrim({quote(name)}::VARCHAR, '#0')"
            for name in records.identity
        ]
        has_id = f"{quote(records.identity[0])} NOT NULL" if ids else "false"
        self._db.execute(
            f"""CREATE OR REPLACE TEMP TABLE placed AS SELECT rowid AS row, {part} AS part,
            if({has_id}, md5_number([{", ".join(ids)}]::VARCHAR), {hashed(names)}) AS id,
            {hashed(names)} AS content, {hashed(steady if self._by_day else self._items or steady)} AS item,
            {next((quote(n) for n in totals if not LINE.within(n)), "NULL")} AS total,
            {quote(records.date) if records.date else "NULL"}::TIMESTAMP AS born,
            greatest({", ".join([*map(quote, later), "TIMESTAMP '1900-01-01'"])}) AS changed,
            {" + ".join(stages) or 0} AS stage FROM {TARGET}"""
        )

    def _list(self, cuts: bool = True) -> None:
        """Lists the versions of the records that are in several parts. For stock, or with no id, of all."""
        is_weighed = self.records.kind == "stock" or not self.records.identity
        shared = "id IN (SELECT id FROM placed GROUP BY id HAVING min(part) < max(part))"
        self._db.execute(
            f"""CREATE OR REPLACE TEMP TABLE versions AS SELECT id, part, sum(content) AS content,
            list(item) AS items, min(total) AS total, min(born) AS born, max(stage) AS stage,
            date_trunc('minute', max(changed)) AS changed, min(row) AS top, max(row) AS bottom
            FROM placed WHERE {"true" if is_weighed else shared} GROUP BY ALL"""
        )
        if cuts and (self._by_day or (self._items and self.records.kind == "orders")):
            # A record that ends one part and starts another with other lines was cut by a page or a split.
            self._db.execute(
                f"""DELETE FROM versions WHERE id IN (SELECT id FROM versions a JOIN versions b USING (id)
                WHERE a.bottom IN (SELECT max(row) FROM placed GROUP BY part)
                AND b.top IN (SELECT min(row) FROM placed GROUP BY part) AND a.part <> b.part
                AND NOT list_has_any(a.items, b.items)
                AND ({self._by_day} OR b.total IS NULL OR a.total = b.total) AND b.stage IN (0, a.stage))
                AND id IN (SELECT id FROM versions GROUP BY id HAVING count(*) = 2)"""
            )

    def overlaps(self) -> list[tuple[int, int, int]]:
        """For each part: how many records an earlier part has too, how many are unchanged, how many alike."""
        records = self.records
        if records.kind in ("listing", "stock") or (records.date in records.identity and not self._by_day):
            alike = "true"
        elif records.date and not self._by_day:  # numbers that start again each year are other records
            alike = "coalesce(abs(date_diff('hour', born, lag(born) OVER w)) <= 36, true)"
        elif records.kind == "orders" or self._by_day:
            alike = "list_has_any(items, lag(items) OVER w)"
        else:
            alike = "content = lag(content) OVER w"
        return self._rows(
            f"""SELECT count(*), count_if(same), count_if(alike) FROM (
            SELECT part, content = lag(content) OVER w AS same, {alike} AS alike FROM versions
            WINDOW w AS (PARTITION BY id ORDER BY part)) WHERE same NOT NULL GROUP BY part"""
        )

    def are_of_the_same_records(self) -> bool:
        """False where parts only share ids or days, as two stores' tills or two months' totals do."""
        overlaps = self.overlaps()
        if not self.records.identity:
            sizes = sorted(size for (size,) in self._rows("SELECT count(*) FROM versions GROUP BY part"))
            return sum(shared for shared, _, _ in overlaps) >= 0.9 * sum(sizes[:-1])
        return all(
            alike >= shared / 2 and (not self._by_day or same >= shared / 2 - 1)
            for shared, same, alike in overlaps
        )

    def repeat_their_lines(self) -> bool:
        """Whether a record that recurs has the same lines. In a file sorted otherwise, it has others."""
        ((again, repeating),) = self._rows(
            """SELECT count(same), coalesce(count_if(same), 0) FROM (SELECT list_has_any(items, lag(items)
            OVER (PARTITION BY id ORDER BY part)) AS same FROM versions)"""
        )
        return bool(repeating >= max(2 if self._items else 1, 0.75 * again))

    def ties(self, recency: Sequence[int]) -> list[tuple[int, int]]:
        """The pairs of parts that disagree on a record, and have the same `recency`."""
        return self._rows(
            f"""WITH ranked AS (SELECT *, {_NEWEST} AS rank,
            {list(recency)}[part + 1] AS recency FROM versions)
            SELECT DISTINCT a.part, b.part FROM ranked a JOIN ranked b USING (id, changed, stage, recency)
            WHERE a.rank = 1 AND a.content <> b.content ORDER BY ALL"""
        )

    def keep_newest(self) -> int:
        """Deletes older versions, and returns how many records had one."""
        older = f"SELECT id, part FROM versions QUALIFY {_NEWEST} > 1"
        if self.records.kind == "stock":  # what a later count of the same stock omits is gone
            older = f"""({older}) UNION SELECT id, part FROM versions WHERE part IN (
                SELECT part FROM (SELECT part, {_NEWEST} > 1 AS older FROM versions)
                GROUP BY part HAVING count_if(older) >= count(*) / 2
                AND part < (SELECT max(part) FROM versions))
                AND id NOT IN (SELECT id FROM versions GROUP BY id HAVING count(*) > 1)"""
        self._db.execute(f"CREATE OR REPLACE TEMP TABLE older AS {older}")
        if count := scalar(self._db, "SELECT count(DISTINCT id) FROM older"):
            _keep(self._db, "rowid NOT IN (SELECT row FROM placed SEMI JOIN older USING (id, part))")
        return count

    def parts_left(self) -> set[int]:
        rows = self._rows("SELECT DISTINCT part FROM placed ANTI JOIN older USING (id, part)")
        return {part for (part,) in rows}

    def _rows(self, query: str) -> list[Any]:
        return self._db.execute(query).fetchall()


def _keep(db: duckdb.DuckDBPyConnection, condition: str) -> None:
    """Keeps only these rows, by copying, since a DELETE would leave gaps in the row numbers."""
    db.execute(
        f"CREATE TABLE {TARGET}_kept AS FROM {TARGET} WHERE {condition} ORDER BY rowid; "
        f"DROP TABLE {TARGET}; ALTER TABLE {TARGET}_kept RENAME TO {TARGET.partition('.')[2]}"
    )


def without_repeats(db: duckdb.DuckDBPyConnection, table: Table, restarts: Sequence[int]) -> Table:
    """Drops what an export pasted below another repeats. The table's `rows` and notes say what happened."""
    if table.key or not (records := records_of(table)).identity or not (restarts or _repeated_rows(db)):
        return table
    versions = Versions(db, table, records, [column.name for column in table.columns])
    has_id = records.identity != (records.date,)
    if restarts:
        versions.from_parts(restarts)
        is_pasted = versions.are_of_the_same_records()
    elif has_id or table.column(records.identity[0]).kind == "timestamp":
        versions.from_repeats()
        is_pasted = versions.repeat_their_lines() and records.kind != "stock"
    else:
        return table
    remarks, gaps = list(table.remarks), list(table.gaps)
    if is_pasted and (count := versions.keep_newest()):
        remarks.append(
            f"It gives {count:,} record(s) more than once. Only the newest version of each counts."
        )
    if has_id and (repeated := _repeated_rows(db)):
        has_lines = any(LINE.within(c.name) or QUANTITY.within(c.name) for c in table.columns)
        one_row_each = table.column(records.identity[0]).distinct >= 0.95 * (table.rows - repeated)
        if records.kind == "listing" or (one_row_each and not has_lines and records.kind != "stock"):
            cells = ", ".join(quote(column.name) for column in table.columns)
            _keep(db, f"rowid IN (SELECT min(rowid) FROM {TARGET} GROUP BY {cells})")
            remarks.append(f"Left out {repeated:,} row(s) that repeat another in every cell.")
        elif not 10 <= repeated <= table.rows / 20:  # some tills give each unit of an item a line
            gaps.append(
                f"{table.source} has {repeated:,} repeated row(s), the same in every cell. Each counts."
            )
    rows = scalar(db, f"SELECT count(*) FROM {TARGET}")
    return replace(table, rows=rows, remarks=tuple(remarks), gaps=tuple(gaps))


def _repeated_rows(db: duckdb.DuckDBPyConnection) -> int:
    return scalar(db, f"SELECT count(*) - count(DISTINCT hash(*COLUMNS(*))) FROM {TARGET}")
