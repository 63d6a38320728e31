"""The tools of an MCP server. Each use has its own connection, so nothing outlives a task."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langchain_core.tools import StructuredTool
from pydantic_core import from_json

from data.config import McpConfig
from data.names import suggestion
from tools.user_tool import Arguments, UserTool, UserToolError

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

REPLY_SECONDS = 60
MAX_PAGES = 50


class McpServer:
    """Reached only when its worker has a task, so a server that is down fails that task alone."""

    def __init__(self, config: McpConfig, folder: Path) -> None:
        self._config = config
        self._folder = folder
        self._name = config.url or " ".join(config.command or ())
        self._tools: list[UserTool] | None = None
        self.tool = StructuredTool.from_function(
            coroutine=self._call, name="mcp", description=f"Calls a tool of the MCP server {self._name}."
        )

    async def tools(self) -> list[UserTool]:
        if self._tools is None:
            offered = {tool.name: tool for tool in await self._list()}
            for name in self._config.tools:
                if name not in offered:
                    raise UserToolError(f'{self._name} has no tool "{name}". {suggestion(name, offered)}')
            self._tools = [self._wrap(offered[name]) for name in self._config.tools or offered]
        return self._tools

    def _wrap(self, tool: "Tool") -> UserTool:
        async def call(arguments: Arguments) -> object:
            return await self.tool.ainvoke({"name": tool.name, "arguments": arguments})

        return UserTool(tool.name, tool.description or "", tool.input_schema, call)

    async def _list(self) -> "list[Tool]":
        tools, cursor = [], None
        async with self._connected() as client:
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    return tools
        raise UserToolError(f"{self._name} lists more than {MAX_PAGES} pages of tools.")

    async def _call(self, name: str, arguments: dict[str, Any]) -> object:
        async with self._connected() as client:
            result = await client.call_tool(name, arguments)
        return _value_of(result)

    @asynccontextmanager
    async def _connected(self) -> "AsyncIterator[Client]":
        client = self._client()
        try:
            async with client:
                yield client
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            raise UserToolError(
                f"The MCP server {self._name} failed: {str(cause).rstrip('.') or type(cause).__name__}. "
                "Check that it runs, and its entry in shop.toml."
            ) from error

    def _client(self) -> "Client":
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.oauth import BearerAuth

        config = self._config
        if config.url:
            auth = BearerAuth(_variable(config.token_env)) if config.token_env else None
            return Client(config.url, auth=auth, read_timeout_seconds=REPLY_SECONDS)
        program, *arguments = config.command or []
        environment = {name: _variable(name) for name in config.env} | {"PYTHONDONTWRITEBYTECODE": "1"}
        server = StdioServerParameters(command=program, args=arguments, env=environment, cwd=self._folder)
        # Its log goes to the process's own standard error, whatever `sys.stderr` has become.
        return Client(stdio_client(server, sys.__stderr__ or sys.stderr), read_timeout_seconds=REPLY_SECONDS)


def _variable(name: str) -> str:
    if name not in os.environ:
        raise UserToolError(f"The MCP server needs {name}. Set it in the environment or in .env.")
    return os.environ[name]


def _value_of(result: "CallToolResult") -> object:
    texts = [part.text for part in result.content if part.type == "text"]
    if result.is_error:
        raise UserToolError(" ".join(texts) or "The MCP tool reported an error.")
    if (data := result.structured_content) is not None:
        # The Python SDK wraps a value that is not an object as {"result": value}.
        return data["result"] if isinstance(data, dict) and list(data) == ["result"] else data
    if result.content and not texts:
        raise UserToolError("The MCP tool answered with no text. Storedesk reads only text and JSON.")
    with suppress(ValueError):
        if texts and all(text.startswith(("{", "[")) for text in texts):
            values = [from_json(text) for text in texts]
            return values[0] if len(values) == 1 else values
    return "\n".join(texts)
