"""What can be done with an answer's request: steer it, open its rows, and pin it."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.errors import UsageError
from app.server.behind import Behind, Shown, behind
from app.server.services import Computing
from app.server.steering import Steering, steering
from app.views.brief import Brief
from tools.evidence import Cell
from workers.pins import Pin, add_pin, remove_pin
from workers.requests.request import Filter, Request
from workers.requests.syntax import RequestSyntaxError, parse

routes = APIRouter(prefix="/api", tags=["answers"])


class Asked(BaseModel, extra="forbid"):
    request: Request = Field(description="One of an answer's `requests`, or a task's `request`.")

    def checked(self) -> Request:
        """Only what the language can say is linked."""
        try:
            return parse(str(self.request))[0].but(said=self.request.said)
        except RequestSyntaxError:
            raise UsageError("That request cannot be run again. Ask the question anew.") from None


class AskedRow(BaseModel, extra="forbid"):
    request: Request | None = Field(None, description="The task's, if it has one.")
    sql: str = Field("", description="The evidence's. An analysis needs it, and its `columns`.")
    columns: list[str] = []
    row: list[Cell] = Field(description="One row of the evidence.")


class Threshold(BaseModel, extra="forbid"):
    op: Literal["<", ">"]
    number: Annotated[str, Field(pattern=r"^-?\d{1,15}(\.\d+)?%?$")]


class NewPin(Asked):
    threshold: Threshold | None = Field(None, description="For the request's first measure.")


@routes.post("/steering")
def read_steering(asked: Asked, services: Computing) -> Steering:
    """The request's parts, each with the messages that change it."""
    return steering(asked.checked(), services.team.shop)


@routes.post("/rows")
def read_rows(asked: AskedRow, services: Computing) -> Behind:
    """What the figures of one row counted and left out."""
    request = asked.request and Asked(request=asked.request).checked()
    shown = Shown(request, asked.sql, asked.columns, asked.row)
    return behind(services.team, shown)


@routes.get("/brief")
def read_brief(services: Computing) -> Brief:
    """What `storedesk brief` gives."""
    return services.briefer.brief()


@routes.post("/pins", status_code=201)
def pin(asked: NewPin, services: Computing) -> Pin:
    request, limit = asked.checked(), asked.threshold
    if limit:
        if request.verb != "show":
            raise UsageError("Only a figure can have a threshold.")
        test = Filter(op=limit.op, term=request.terms[0], number=limit.number)
        request = request.but(having=(*request.having, test))
    return add_pin(services.team.shop, request, limit is not None)


@routes.delete("/pins/{pin_id}", status_code=204)
def unpin(pin_id: str, services: Computing) -> None:
    remove_pin(services.team.shop, pin_id)
