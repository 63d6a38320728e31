"""`python -m training.score` reads the held-out lines with the shipped runtime, and prints the misses."""

import argparse
import asyncio
import statistics
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from models.chat import Chat, open_chat
from training import bank
from training.bank import Example
from training.check import fault
from workers.requests.grammar import grammar, model_input
from workers.requests.request import written
from workers.requests.syntax import RequestSyntaxError, parse

CANDIDATES = 3
THRESHOLDS = (0.99, 0.9, 0.8, 0.6, 0.4, 0.2, 0.0)


@dataclass
class Result:
    place: int  # of the label among the candidates, from 1; 0 if it is not one of them
    probability: float  # of the first candidate
    seconds: float  # to the first candidate


def canonical(steps: str) -> str:
    with suppress(RequestSyntaxError):
        return written(parse(steps))
    return steps


async def read(chat: Chat, example: Example) -> Result:
    asked = model_input(example.message, example.previous), grammar(example.message, example.previous)
    started, result, texts = time.monotonic(), Result(0, 0.0, 0.0), []
    async for text, probability in chat.candidates(*asked):
        if not texts:
            result.probability, result.seconds = probability, time.monotonic() - started
        texts.append(canonical(text))
        if texts[-1] == canonical(example.steps):
            result.place = len(texts)
        if result.place or len(texts) == CANDIDATES:
            break
    if result.place != 1:
        print(f"{example}\n    read at {result.probability:.2f} as: {''.join(texts[:1])}", flush=True)
    return result


async def score(examples: list[Example]) -> None:
    chat, rng = open_chat(None), Random(0)
    await chat.load()
    results = [await read(chat, example.filled(rng)) for example in examples]
    exact, found = sum(result.place == 1 for result in results), sum(result.place > 0 for result in results)
    print(f"\n{len(results)} lines: {exact / len(results):.1%} exact", end=", ")
    print(f"{found / len(results):.1%} among the first {CANDIDATES} candidates")
    print(f"Median time to the first: {statistics.median(result.seconds for result in results):.2f} s")
    for threshold in THRESHOLDS:
        sure = [result.place == 1 for result in results if result.probability >= threshold]
        print(f"Probability {threshold:.2f} or more: {len(sure)}, with {sure.count(False)} not exact")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="score every line of these instead")
    files = parser.parse_args().files
    asyncio.run(score([line for line in bank.read(files) if (files or line.held_out) and not fault(line)]))
