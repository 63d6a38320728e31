"""Loads a user's functions, LangChain tools and result schemas from the file that shop.toml names."""

import inspect
import sys
import traceback
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel

from data.names import suggestion
from models.background import in_background
from tools.user_tool import Arguments, UserTool, UserToolError


class UserCode:
    """Files are run by path, so one named tools.py shadows nothing, and no bytecode is written beside it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}

    def tool(self, reference: str) -> BaseTool:
        found = self._find(reference)
        if isinstance(found, BaseTool):
            return found
        if not inspect.isroutine(found):
            raise UserToolError(f"shop.toml: {reference} is neither a function nor a LangChain tool.")
        name = reference.rpartition(":")[2]
        function, coroutine = (None, found) if inspect.iscoroutinefunction(found) else (found, None)
        return StructuredTool.from_function(function, coroutine, name, inspect.getdoc(found) or name)

    def schema(self, reference: str) -> type[BaseModel]:
        found = self._find(reference)
        if not (isinstance(found, type) and issubclass(found, BaseModel)):
            raise UserToolError(f"shop.toml: {reference} must be a class that extends pydantic.BaseModel.")
        return found

    def _find(self, reference: str) -> object:
        file, _, name = reference.rpartition(":")
        if file not in self._modules:
            self._modules[file] = _run(self._folder / file)
        names = vars(self._modules[file])
        if name not in names:
            public = [other for other in names if not other.startswith("_")]
            raise UserToolError(f'shop.toml: {file} has no "{name}". {suggestion(name, public)}')
        return names[name]


def as_user_tool(tool: BaseTool) -> UserTool:
    async def call(arguments: Arguments) -> object:
        if _is_async(tool):
            return await tool.ainvoke(arguments)
        return await in_background(lambda: _invoke(tool, arguments))

    return UserTool(tool.name, tool.description, convert_to_openai_function(tool)["parameters"], call)


def _run(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserToolError(f"shop.toml names {path}, which is not a file. Paths start at the shop folder.")
    module = ModuleType(f"storedesk_user_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses and Pydantic look up its annotations
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise UserToolError(f"{place}: {type(error).__name__}: {error}") from error
    return module


def _is_async(tool: BaseTool) -> bool:
    return bool(getattr(tool, "coroutine", type(tool)._arun is not BaseTool._arun))


def _invoke(tool: BaseTool, arguments: Arguments) -> object:
    try:
        return tool.invoke(arguments)
    except (SystemExit, StopIteration) as error:  # neither can pass through an event loop
        raise UserToolError(f"The tool stopped with {error!r}.") from None
