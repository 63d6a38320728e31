"""Checkpoints as plain JSON. LangGraph's own serializer can import and build any class that a file names."""

import json
from typing import Any

from langgraph.types import Interrupt, Send

from graph.errors import StorageError

TAG = "$langgraph"


class PlainJson:
    """Beside JSON, it knows only the two types that LangGraph itself saves: a Send and an Interrupt."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return "json", json.dumps(obj, default=_encoded, separators=(",", ":")).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        try:
            return json.loads(data[1], object_hook=_decoded)
        except (ValueError, KeyError):
            raise StorageError(
                "This thread's saved state is damaged. Delete it, or use another name."
            ) from None


def _encoded(obj: object) -> Any:
    if isinstance(obj, Send):
        return {TAG: "send", "node": obj.node, "arg": obj.arg}
    if isinstance(obj, Interrupt):
        return {TAG: "interrupt", "value": obj.value, "id": obj.id}
    if isinstance(obj, BaseException):  # noted for a step that failed; its message is not worth keeping
        return type(obj).__name__
    raise TypeError(f"A graph's state must be plain JSON, and {type(obj).__name__} is not.")


def _decoded(obj: dict[str, Any]) -> Any:
    match obj.get(TAG):
        case "send":
            return Send(obj["node"], obj["arg"])
        case "interrupt":
            return Interrupt(obj["value"], obj["id"])
    return obj
