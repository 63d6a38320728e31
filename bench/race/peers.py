"""The other designs. Each has Storedesk's own tools, and is told of the tables in Storedesk's own words."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
from langgraph_supervisor.handoff import create_forward_message_tool
from pydantic import BaseModel, SecretStr

from app.team import Team
from bench.race.laps import Ask
from graph.plan_prompts import AS_ASKED
from graph.previews import as_data, preview
from tests.endpoint import KEY
from workers.free_sql import query_prompt
from workers.link.lexicon import lexicon_of
from workers.worker import Brief

ANSWER = "Answer a shop team's question briefly, from what your tools give."


class Step(BaseModel):
    worker: str
    task: str


class Plan(BaseModel):
    tasks: list[Step]


class Kit:
    """What every peer is built from."""

    def __init__(self, team: Team) -> None:
        url = team.settings.openai_base_url
        self.model = ChatOpenAI(
            model="scripted", base_url=url, api_key=SecretStr(KEY), use_responses_api=False
        )
        self.tools = {name: _giving_text(worker.tool) for name, worker in team.workers.items()}
        self.descriptions = {name: worker.description for name, worker in team.workers.items()}
        self.roster = "\n".join(f"{name}: {text}" for name, text in self.descriptions.items())
        tables = query_prompt(lexicon_of(team.shop), Brief(""), "", pandas=True).system
        tables = tables.partition("\n")[2]  # the first line asks for JSON, where a peer calls the tool
        self.analyst_prompt = f"{ANSWER}\n{tables}\nToday is {team.shop.schema.today}."

    def prompt(self, worker: str) -> str:
        return self.analyst_prompt if worker == "analyst" else ANSWER

    def agents(self) -> dict[str, Any]:
        return {
            name: create_agent(self.model, [tool], system_prompt=self.prompt(name), name=name)
            for name, tool in self.tools.items()
        }


def deepagents(team: Team) -> Ask:
    kit = Kit(team)
    subagents: Any = [
        {"name": name, "description": text, "system_prompt": kit.prompt(name), "tools": [kit.tools[name]]}
        for name, text in kit.descriptions.items()
    ]
    return partial(_ask, create_deep_agent(kit.model, system_prompt=ANSWER, subagents=subagents))


def supervisor(team: Team, forwarding: bool = False) -> Ask:
    """With `forwarding`, a lone worker's report is passed on as the answer, and not written again."""
    kit = Kit(team)
    # As released it runs only one of several handoffs made together. Version 1 of its loop runs them all.
    with mock.patch(
        "langgraph_supervisor.supervisor.create_react_agent", partial(create_react_agent, version="v1")
    ):
        graph = create_supervisor(
            list(kit.agents().values()),
            model=kit.model,
            tools=[create_forward_message_tool()] if forwarding else None,
            prompt=f"{ANSWER} Workers:\n{kit.roster}",
            parallel_tool_calls=True,
            add_handoff_messages=False,
        )
    return partial(_ask, graph.compile())


def sequential_planner(team: Team) -> Ask:
    kit = Kit(team)
    planner, agents = kit.model.with_structured_output(Plan), kit.agents()
    planning = ("system", f"Plan tasks for:\n{kit.roster}\n{AS_ASKED}")

    async def ask(question: str) -> str:
        plan: Any = await planner.ainvoke([planning, ("user", question)])
        reports = "\n".join([await _ask(agents[step.worker], step.task or question) for step in plan.tasks])
        return (await kit.model.ainvoke([("system", ANSWER), ("user", f"{reports}\n{question}")])).text

    return ask


def single_agent(team: Team) -> Ask:
    kit = Kit(team)
    return partial(_ask, create_agent(kit.model, list(kit.tools.values()), system_prompt=kit.analyst_prompt))


PEERS: dict[str, Callable[[Team], Ask]] = {
    "One `create_agent`, four tools": single_agent,
    "langgraph-supervisor, forwarding reports": partial(supervisor, forwarding=True),
    "langgraph-supervisor": supervisor,
    "deepagents": deepagents,
    "Sequential planner": sequential_planner,
}


async def _ask(agent: Runnable, question: str) -> str:
    return (await agent.ainvoke({"messages": [("user", question)]}))["messages"][-1].text


def _giving_text(tool: BaseTool) -> BaseTool:
    """The same tool, with its evidence as short as Storedesk's own writer is shown it."""

    async def call(**arguments: Any) -> str:
        return as_data([preview(item) for item in await tool.ainvoke(arguments)])

    schema: Any = tool.tool_call_schema
    return StructuredTool(name=tool.name, description=tool.description, args_schema=schema, coroutine=call)
