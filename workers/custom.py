"""The workers that shop.toml rewords, gives other tools, or adds."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from data.config import WorkerConfig
from data.errors import ShopError
from data.names import suggestion
from models.embeddings import Embedder
from tools.user_code import UserCode, as_user_tool
from tools.user_mcp import McpServer
from tools.user_results import evidence_from
from tools.user_tool import Arguments, ToolSpec, UserTool, UserToolError
from tools.workspace_tools import file_tools
from workers.custom_calls import Caller, without_ids
from workers.link.words import name_stems
from workers.worker import Brief, Call, Claim, Report, Worker

GENERAL = "general"
GENERAL_DESCRIPTION = "Has every other worker's tools. For a task that no single other worker fits."
RESERVED = ("planner", "synthesis")  # STOREDESK_MODEL_<NAME> would be ambiguous
TASK_SCHEMA = {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]}

# The cosines between a question and a description at which a claim starts, and at which it is certain.
UNRELATED, ON_TOPIC = 0.15, 0.5
NAMED_CLAIM, SAME_VERB = 0.8, 0.3
DOUBTFUL_CLAIM = 0.5


@dataclass(frozen=True)
class Skill:
    """A tool, with whether it needs approval and how its worker calls it."""

    tool: ToolSpec
    read_only: bool
    use: Callable[[Arguments, Brief], Awaitable[Report]]


@dataclass(frozen=True)
class Toolbox:
    first_tool: BaseTool
    skills: Callable[[], Awaitable[list[Skill]]]  # an MCP server's are known only once it is reached
    known: Sequence[ToolSpec] = ()  # the Python tools


def check_names(configs: Mapping[str, WorkerConfig], known: Collection[str]) -> None:
    """Switched-off sections too: a slip in one's name would leave the worker on."""
    for name, config in configs.items():
        if name not in (*known, GENERAL) and not (config.tool or config.mcp):
            hint = suggestion(name, [*known, GENERAL])
            raise ShopError(f"shop.toml: workers.{name}: a new worker needs a tool or mcp key. {hint}")
        if name in RESERVED or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
            raise ShopError(
                f"shop.toml: workers.{name}: name a worker in lower-case letters, digits, - and _, "
                f"and not {' or '.join(RESERVED)}."
            )


def customize(
    built_in: Mapping[str, Worker],
    configs: Mapping[str, WorkerConfig],
    callers: Mapping[str, Caller],
    folder: Path,
    embedder: Embedder,
) -> dict[str, Worker]:
    """One worker for each of `configs`. The folder must be trusted by now: this runs its code."""
    code, workers, boxes = UserCode(folder), {}, {}
    for name, config in configs.items():
        if config.tool or config.mcp:
            boxes[name] = _toolbox(name, config, code, folder)
            box = _with_files(boxes[name], config)
            workers[name] = _own_worker(name, config, box, callers[name], embedder, built_in.get(name))
        elif name in built_in:
            workers[name] = _reworded(built_in[name], config)
            boxes[name] = _borrowed(workers[name])
    if not workers:
        raise ShopError("shop.toml switches every worker off. Leave at least one enabled.")
    if GENERAL in configs and GENERAL not in workers:
        box = _with_files(_merged(list(boxes.values())), configs[GENERAL])
        general = _worker(GENERAL, GENERAL_DESCRIPTION, box, callers[GENERAL])
        workers[GENERAL] = _reworded(general, configs[GENERAL])
    return workers


def _reworded(worker: Worker, config: WorkerConfig) -> Worker:
    rules = worker.rules if config.rules is None else config.rules
    return replace(worker, description=config.description or worker.description, rules=rules)


def _own_worker(
    name: str, config: WorkerConfig, box: Toolbox, caller: Caller, embedder: Embedder, replaced: Worker | None
) -> Worker:
    documented = len(config.tool) == 1 and box.first_tool.description != box.first_tool.name
    default = replaced.description if replaced else box.first_tool.description if documented else None
    if not (description := config.description or default):
        raise ShopError(f"shop.toml: workers.{name}.description: say what it does, for the planner to read.")
    about = [description, *(text for tool in box.known for text in _about(name, tool))]
    nearness = _nearness_to(about, embedder)
    tools = [tool.name for tool in box.known] + (config.mcp.tools if config.mcp else [])
    claim = partial(_claim, name, tools, config.read_only, nearness)
    claim = partial(_inherited_claim, replaced, nearness) if replaced else claim
    return replace(_worker(name, description, box, caller), rules=config.rules or "", claim=claim)


def _worker(name: str, description: str, box: Toolbox, caller: Caller) -> Worker:
    async def by_name() -> dict[str, Skill]:
        return {skill.tool.name: skill for skill in await box.skills()}

    async def choose(worker: Worker, brief: Brief) -> list[Call]:
        skills = await by_name()
        return [
            Call(tool=tool.name, arguments=arguments, read_only=skills[tool.name].read_only)
            for tool, arguments in await caller.calls([s.tool for s in skills.values()], worker, brief)
        ]

    async def work(worker: Worker, brief: Brief) -> Report:
        skills = await by_name()
        return _combined([await _attempt(skills, call, brief) for call in brief.calls])

    return Worker(name, description, box.first_tool, caller.chat, work, choose=choose)


async def _attempt(skills: Mapping[str, Skill], call: Call, brief: Brief) -> Report:
    """A failed call must not hide what the calls before it found, or changed."""
    if call.tool not in skills:  # shop.toml changed while the call waited for approval
        return Report(status="failed", note=f"This worker no longer has the tool {call.tool}.")
    try:
        return await skills[call.tool].use(call.arguments, brief)
    except ShopError as error:
        return Report(status="failed", note=f"{call.tool} failed: {error}")


def _combined(reports: Sequence[Report]) -> Report:
    statuses = {report.status for report in reports}
    return Report(
        status=next((s for s in ("failed", "done", "skipped") if s in statuses), "empty"),
        evidence=[item for report in reports for item in report.evidence],
        note=" ".join(report.note for report in reports if report.note),
    )


def _toolbox(name: str, config: WorkerConfig, code: UserCode, folder: Path) -> Toolbox:
    python_tools = [code.tool(reference) for reference in config.tool]
    servers = [McpServer(config.mcp, folder)] if config.mcp else []
    schema = code.schema(config.result) if config.result else None
    own = [as_user_tool(tool) for tool in python_tools]

    async def skills() -> list[Skill]:
        tools = own + [tool for server in servers for tool in await server.tools()]
        marked = _read_only_names(name, config, [tool.name for tool in tools])
        return [_skill(tool, tool.name in marked, schema) for tool in tools]

    return Toolbox(python_tools[0] if python_tools else servers[0].tool, skills, own)


def _read_only_names(worker: str, config: WorkerConfig, names: list[str]) -> list[str]:
    if isinstance(config.read_only, bool):
        return names if config.read_only else []
    for name in config.read_only:
        if name not in names:
            raise ShopError(
                f'shop.toml: workers.{worker}.read_only: no tool "{name}". {suggestion(name, names)}'
            )
    return config.read_only


def _skill(tool: UserTool, read_only: bool, schema: type[BaseModel] | None) -> Skill:
    async def use(arguments: Arguments, brief: Brief) -> Report:
        try:
            value = await tool.call(arguments)
        except ShopError:
            raise
        except (Exception, SystemExit) as error:
            raise UserToolError(f"{type(error).__name__}: {error}") from error
        given = ", ".join(f"{key}={json.dumps(item, ensure_ascii=False)}" for key, item in arguments.items())
        source = f"{tool.name}({given})"
        if evidence := evidence_from(value, source, schema):
            return Report(status="done", evidence=evidence)
        if read_only:
            return Report(status="empty", note=f"{source} found nothing.")
        # An action that returns nothing still happened, and must not be reported as a failure.
        return Report(status="done", evidence=evidence_from(f"{source} ran, and returned nothing.", source))

    return Skill(tool, read_only, use)


def _borrowed(worker: Worker) -> Toolbox:
    """A built-in tool keeps its worker's guards, such as no customer data in a web query."""

    async def use(arguments: Arguments, brief: Brief) -> Report:
        return await worker.run(replace(brief, task=arguments["task"], calls=()))

    async def skills() -> list[Skill]:
        return [Skill(ToolSpec(worker.tool.name, worker.description, TASK_SCHEMA), True, use)]

    return Toolbox(worker.tool, skills)


def _with_files(box: Toolbox, config: WorkerConfig) -> Toolbox:
    """File tools need no approval: the paths that shop.toml allows are the consent."""

    async def skills() -> list[Skill]:
        files = file_tools(config.read, config.write)
        return [*await box.skills(), *(_skill(tool, True, None) for tool in files)]

    return replace(box, skills=skills)


def _merged(boxes: Sequence[Toolbox]) -> Toolbox:
    async def skills() -> list[Skill]:
        return [skill for box in boxes for skill in await box.skills()]

    return Toolbox(boxes[0].first_tool, skills)


def _about(worker: str, tool: ToolSpec) -> list[str]:
    names = ", ".join([tool.name, *tool.parameters.get("properties", {})])
    return [f"{worker}: {names.replace('_', ' ')}", tool.description.partition("\n\n")[0] or tool.name]


def _nearness_to(texts: list[str], embedder: Embedder) -> Callable[[str], float]:
    described = cache(lambda: embedder.vectors(texts))

    def nearness(text: str) -> float:
        cosine = float((described() @ embedder.vectors([without_ids(text)])[0]).max())
        return max((cosine - UNRELATED) / (ON_TOPIC - UNRELATED), 0.0)

    return nearness


def _claim(
    name: str, tools: list[str], read_only: bool | list[str], nearness: Callable[[str], float], text: str
) -> Claim:
    """One word of a name may be in the text by chance, so only two or more address the worker."""
    compounds = map("".join, pairwise(text.split()))  # "help desk" names helpdesk
    said = set(name_stems(" ".join([text, *compounds])))
    named = [stems for stems in map(set, map(name_stems, (name, *tools))) if stems and stems <= said]
    asked = re.search(rf"(?i)\bask (the |our )?{re.sub('[-_]', '.', name)}\b", text)
    is_addressed = bool(asked) or any(len(stems) > 1 for stems in named)
    orders_it = any(name_stems(tool)[:1] == name_stems(text)[:1] for tool in tools)  # "track ..."
    strength = nearness(text) + SAME_VERB * orders_it
    strength = max(strength, NAMED_CLAIM if named else 0.0)
    return Claim(strength, is_addressed, reads=bool(read_only), writes=read_only is not True)


def _inherited_claim(replaced: Worker, nearness: Callable[[str], float], text: str) -> Claim:
    """Only the built-in test can be sure: "how many orders?" is near the orders worker, but not its job."""
    built_in = replaced.claim(text).strength if replaced.claim else 0.0
    return Claim(max(built_in, min(nearness(text), DOUBTFUL_CLAIM)))
