"""The workspace as tools for a user's worker, within that worker's permissions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from langchain_core.runnables import ensure_config
from langchain_core.tools import StructuredTool

from tools.user_code import as_user_tool
from tools.user_tool import UserTool
from tools.workspace import Workspace

WORKSPACE_KEY = "workspace"  # in a graph's `configurable`: the folder of the thread that is running
LINES_READ = 40


def file_tools(read: Sequence[str] | None, write: Sequence[str] | None) -> list[UserTool]:
    """A worker without permissions, or on a thread without a workspace, gets no tools."""
    root = ensure_config().get("configurable", {}).get(WORKSPACE_KEY)
    if not root or not (read or write):
        return []
    workspace = Workspace(Path(root), read or (), write or ())
    functions = _reading(workspace) + (_writing(workspace) if write else [])
    return [as_user_tool(StructuredTool.from_function(function)) for function in functions]


def _reading(workspace: Workspace) -> list[Callable[..., str]]:
    def list_files() -> str:
        """List the files in the report's workspace."""
        return "\n".join(workspace.list())

    def glob_files(pattern: str) -> str:
        """List the workspace's files that match a pattern such as results/*.jsonl."""
        return "\n".join(workspace.glob(pattern))

    def grep_files(text: str, pattern: str = "**") -> str:
        """Find the lines of the workspace's files that hold some text."""
        return "\n".join(f"{path}:{number}: {line}" for path, number, line in workspace.grep(text, pattern))

    def read_file(path: str, first_line: int = 1) -> str:
        """Read a workspace file, from one line on."""
        lines = workspace.read(path).splitlines()[max(first_line, 1) - 1 :]
        more = [f"… and {len(lines) - LINES_READ:,} more lines"] if lines[LINES_READ:] else []
        return "\n".join([*lines[:LINES_READ], *more])

    return [list_files, glob_files, grep_files, read_file]


def _writing(workspace: Workspace) -> list[Callable[..., str]]:
    def write_file(path: str, text: str) -> str:
        return f"Wrote {workspace.write(path, text)}."

    def edit_file(path: str, old: str, new: str) -> str:
        """Replace one passage of a workspace file."""
        workspace.edit(path, old, new)
        return f"Edited {path}."

    write_file.__doc__ = f"Save text as a new workspace file, at: {', '.join(workspace.writable)}"
    return [write_file, edit_file]
