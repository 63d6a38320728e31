"""What `order`, `query` and `search` give to programs: with --json, over HTTP and over MCP."""

from typing import TYPE_CHECKING, Any

from data.shop import Shop
from tools.orders.columns import as_json
from tools.orders.record import look_up_order
from tools.result import Result
from tools.sql.file_caveats import order_caveats

if TYPE_CHECKING:
    from index.library import Library

Json = dict[str, Any]


def order_json(shop: Shop, typed_id: str) -> Json:
    found = look_up_order(shop, typed_id)
    if found:
        return as_json(found)
    doubts = order_caveats(shop.schema)
    return {"found": False, "id": typed_id} | ({"notes": doubts} if doubts else {})


def result_json(result: Result) -> Json:
    keys = {key: getattr(result, key) for key in ("columns", "rows", "total_rows", "sql", "code")}
    return keys | {"receipt": result.receipt.model_dump(mode="json")}


def passages_json(library: "Library", text: str, limit: int) -> Json:
    found = library.search(text, limit)
    return {"passages": [passage.model_dump(mode="json", exclude={"sentences"}) for passage in found]}
