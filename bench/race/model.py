"""A perfect model: it takes the shortest way that each system offers, and states only what it was shown."""

import json
from itertools import cycle, islice
from typing import Any

from bench.race.meter import compact
from bench.race.questions import Job, Question
from tests.endpoint import Request, Say

WORDS = 60  # in every report and answer
TOOLS = {
    "orders": ("order", "order_id"),
    "analyst": ("query", "sql"),
    "policy": ("search_documents", "question"),
    "web": ("search_web", "query"),
}
_FILLER = "That is what the records show at present, and there is nothing else in them that bears on it"
_BLANK = {"string": "", "boolean": False, "array": []}


class PerfectModel:
    question: Question  # the one being asked

    def __call__(self, request: Request) -> Say:
        if request.schema_name == "Plan":
            return _filled_in(request, {"tasks": self._tasks(request), "language": "en"})
        if request.schema_name == "Faults":
            return _filled_in(request, {"faults": [""] * request.user.count('\n{"n":')})
        if request.schema_name == "Query":
            return _filled_in(request, {"sql": self._jobs({"query"})[0].argument})
        offered = {tool["function"]["name"] for tool in request.body.get("tools", [])}
        if jobs := self._jobs(offered):
            return self._use_tools(request, jobs)
        if offered and not _has_results(request):
            return Say(None, tool_calls=[_delegation(job, offered) for job in self.question.jobs])
        if "forward_message" in offered and len(self.question.jobs) == 1:
            return Say(None, tool_calls=[("forward_message", {"from_agent": self.question.jobs[0].worker})])
        return _prose(request, list(self.question.jobs))

    def _tasks(self, request: Request) -> list[dict[str, Any]]:
        jobs = self.question.jobs
        if '"steps"' not in json.dumps(request.body["response_format"]):  # a peer's plan is in words
            return [{"worker": job.worker, "task": job.task if len(jobs) > 1 else ""} for job in jobs]
        if jobs[0].worker == "policy" and len(jobs) == 1:
            return [{"steps": "docs"}]  # it searches with the whole question
        return [
            {"steps": job.steps} if job.steps else {"worker": job.worker, "task": job.task} for job in jobs
        ]

    def _jobs(self, offered: set[str]) -> list[Job]:
        return [job for job in self.question.jobs if TOOLS[job.worker][0] in offered]

    def _use_tools(self, request: Request, jobs: list[Job]) -> Say:
        if _has_results(request):
            return _prose(request, jobs)
        calls = [(TOOLS[job.worker][0], {TOOLS[job.worker][1]: job.argument}) for job in jobs]
        return Say(None, tool_calls=calls)


def _has_results(request: Request) -> bool:
    return request.messages[-1]["role"] != "user"


def _delegation(job: Job, offered: set[str]) -> tuple[str, dict[str, str]]:
    if "task" in offered:
        return "task", {"description": job.task, "subagent_type": job.worker}
    return f"transfer_to_{job.worker}", {}


def _prose(request: Request, jobs: list[Job]) -> Say:
    """A fact that no tool or report has shown is left out, and so is missed in the answer."""
    shown = request.text.removeprefix(request.system).splitlines()
    sentences = []
    for job in jobs:
        if line := next((line for line in shown if job.fact in line), None):
            mark = f" [{json.loads(line)['mark']}]" if line.startswith('{"mark"') else ""
            sentences.append(f"{job.sentence.format(job.fact)}{mark}.")
    words = " ".join(sentences).split()
    unmarked = sum(not word.startswith("[") for word in words)
    return Say(" ".join([*words, *islice(cycle(_FILLER.split()), WORDS - unmarked)]) + ".")


def _filled_in(request: Request, meant: dict[str, Any]) -> Say:
    schema = request.body["response_format"]["json_schema"]["schema"]
    return Say(compact(_fitted(meant, schema, schema.get("$defs", {}))))


def _fitted(meant: Any, schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    """With every key that the schema requires, and no other: a schema's length is paid for."""
    if "$ref" in schema:
        return _fitted(meant, definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if meant is None:
        return _BLANK.get(schema.get("type", ""))
    if isinstance(meant, list):
        return [_fitted(item, schema["items"], definitions) for item in meant]
    if isinstance(meant, dict):
        keys = [key for key in schema["properties"] if key in meant or key in schema.get("required", [])]
        return {key: _fitted(meant.get(key), schema["properties"][key], definitions) for key in keys}
    return meant
