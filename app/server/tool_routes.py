"""The workers' tools with no chat model, and results as files and charts."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.limits import MAX_QUESTION
from app.server.downloads import attachment
from app.server.services import Computing
from app.views.lookups import Json, order_json, passages_json, result_json
from app.views.outputs import picture_of
from data.shop import Shop
from tools.evidence import MAX_EVIDENCE_ROWS, Cell, Evidence, Receipt
from tools.export import MAX_ROWS, export_bytes, file_name, in_full, table_of
from tools.query import Result, run_pandas, run_query

routes = APIRouter(prefix="/api", tags=["tools"])


class Computation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sql: str = Field("", description="One SELECT.")
    code: str = Field("", description="In place of `sql`: pandas code that sets `result`. It runs confined.")

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if bool(self.sql) == bool(self.code):
            raise ValueError("give either sql or code")
        return self

    def run(self, shop: Shop, **options: int) -> Result:
        return (run_pandas if self.code else run_query)(shop, self.code or self.sql, **options)


class Table(BaseModel):
    """These keys of a piece of evidence."""

    columns: list[str]
    rows: list[list[Cell]] = Field(max_length=MAX_EVIDENCE_ROWS)
    units: list[str] = []
    total_rows: int = 0
    sparse: bool = False
    sql: str = ""
    code: str = ""
    receipt: Receipt | None = None

    @property
    def evidence(self) -> Evidence:
        return Evidence(kind="rows", source="", text="", **dict(self))

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if {*map(len, self.rows), len(self.units or self.columns)} != {len(self.columns)}:
            raise ValueError("each row must have one cell for each column")
        return self


@routes.get("/orders/{order_id:path}")
def read_order(order_id: str, services: Computing) -> Json:
    """One order. `found` is false if there is none."""
    return order_json(services.team.shop, order_id)


@routes.post("/query")
def query(asked: Computation, services: Computing) -> Json:
    return result_json(asked.run(services.team.shop))


@routes.get("/search")
def search(
    text: Annotated[str, Query(min_length=1, max_length=MAX_QUESTION)],
    services: Computing,
    limit: Annotated[int, Query(ge=1, le=50)] = 5,
) -> Json:
    """The nearest passages of the documents, best first."""
    return passages_json(services.team.library, text, limit)


@routes.post("/export", response_class=Response)
def export(
    asked: Table | Computation, services: Computing, format: Literal["csv", "xlsx"] = "csv"
) -> Response:
    """Every row of a query, or of a piece of evidence. 409 if the data no longer gives that evidence."""
    shop = services.team.shop
    table = (
        in_full(asked.evidence, shop)
        if isinstance(asked, Table)
        else table_of(asked.run(shop, max_rows=MAX_ROWS))
    )
    return attachment(export_bytes(table, format), file_name(table, format))


@routes.post("/chart", response_class=Response, responses={204: {"description": "Not a trend or ranking."}})
def draw(
    table: Table, services: Computing, format: Literal["svg", "png"] = "svg", narrow: bool = False
) -> Response:
    picture = picture_of(table.evidence, services.team.shop, format, narrow)
    return attachment(picture, file_name(table.evidence, format)) if picture else Response(None, 204)
