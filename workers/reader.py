"""Asks a model what a message requests. The trained reader offers several readings, each with its odds."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from models.chat import Chat
from models.prompt import Prompt
from workers.requests.grammar import grammar, model_input, tidied
from workers.requests.prompt import EXAMPLES, LANGUAGE, REPORTS
from workers.requests.request import Request, Term, written
from workers.requests.syntax import RequestSyntaxError, parse

AS_WRITTEN = "/"  # a message that starts so is in the language already
MOST_PARTS = 3
_NUMBERING = r"[Qq(]?\d\d?[.)]\s+"
SYSTEM = f"""\
Translate a shop team's message into steps, on one line, with nothing else. Quoted words are copied from the \
message. Earlier steps may stand before ">>": for a follow-up, give the whole new steps.
{LANGUAGE}
{REPORTS}"""


def without_numbering(message: str) -> str:
    """The numbers of a pasted list of questions would be taken for figures that a reading left out."""
    if not re.match(rf"\s*{_NUMBERING}\S+ \S", message):
        return message
    return re.sub(rf"(?:^|(?<=[?.\n]))\s*{_NUMBERING}", " ", message).strip()


async def candidates(
    message: str, previous: str, chat: Chat
) -> AsyncGenerator[tuple[list[Request], float], None]:
    """Readings, likeliest first. Raises RequestSyntaxError only for a message that is written as steps."""
    if message.startswith(AS_WRITTEN):
        yield parse(message.removeprefix(AS_WRITTEN)), 1.0
    elif chat.reads_requests:
        async with aclosing(
            chat.candidates(model_input(message, previous), grammar(message, previous))
        ) as texts:
            async for text, probability in texts:
                with suppress(RequestSyntaxError):  # the grammar allows a little more than the language
                    yield parse(text), probability
    elif requests := await _prompted(message, previous, chat):
        yield requests, 1.0


async def likeliest(message: str, previous: str, chat: Chat) -> tuple[list[Request], float]:
    async with aclosing(candidates(message, previous, chat)) as readings:
        return await anext(readings, ([], 0.0))


async def in_parts(message: str, previous: str, chat: Chat) -> tuple[list[Request], float]:
    """Reads each sentence or clause as a follow-up of the one before. Quoted text is someone else's."""
    parts = re.split(r"(?<=[?.;])\s+|, (?=and )", message.strip())
    if not 1 < len(parts) <= MOST_PARTS or '"' in tidied(message) or not chat.reads_requests:
        return [], 0.0
    requests: list[Request] = []
    odds = 1.0
    for part in parts:
        steps, probability = await likeliest(part, written(requests[-1:]) or previous, chat)
        odds *= probability
        for step in steps:
            last = requests[-1] if requests else None
            if step.verb == "order" and last and last.verb == "order" and step.terms in ((), last.terms):
                requests[-1] = last.but(aspects=tuple(dict.fromkeys(last.aspects + step.aspects)))
            elif step.verb == "docs":
                requests.append(Request(verb="docs", terms=(Term(words=part),)))
            elif step.verb not in ("chat", "draft"):
                requests.append(step)
    return requests, odds


async def _prompted(message: str, previous: str, chat: Chat) -> list[Request]:
    asked = f"{previous} >> {tidied(message)}" if previous else tidied(message)
    prompt = Prompt(
        "read", SYSTEM, asked, EXAMPLES, max_tokens=300, grammar=grammar(message, previous, in_chat=True)
    )
    for _ in range(2):
        text = (await chat.reply(prompt)).strip().strip("`").strip()
        try:
            return parse(text)
        except RequestSyntaxError as error:
            prompt = replace(prompt, user=f"{asked}\n\nYou wrote: {text}\nIt was refused: {error}.")
    return []
