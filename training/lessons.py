"""Chooses what to train on next, and packs it into batches."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer

from models.reader import START_TOKEN
from training import bank
from training.bank import Example
from training.check import fault
from training.network import Batch
from training.noise import varied
from workers.requests.grammar import model_input, model_output

BATCH_TOKENS = 512
ROW_TOKENS = (128, 256)  # attention costs less in short rows, so only long examples get long ones

Encoded = tuple[Example, list[int], list[int]]
_fault = cache(fault)


def good_examples(held_out: bool) -> list[Example]:
    return [example for example in bank.read() if example.held_out == held_out and not _fault(example)]


def drawn(rng: Random, examples: Sequence[Example], doubt: dict[str, float], count: int) -> list[Example]:
    """Lines that are new or still read wrongly come up most, then those that slots renew."""

    def weight(example: Example) -> float:
        return (0.3 if "{" in example.message else 0.12) + doubt.get(str(example), 2.0)

    return sorted(examples, key=lambda example: rng.expovariate(weight(example)))[:count]


def note_loss(doubt: dict[str, float], example: Example, loss: float) -> None:
    missed = 1 - math.exp(-loss)
    doubt[str(example)] = (doubt.get(str(example), missed) + missed) / 2


class Packer:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()

    def batches(
        self, rng: Random, lines: Sequence[Example], others: Sequence[Example]
    ) -> Iterator[tuple[list[Example], Batch]]:
        waiting = [self._encoded(line, varied(rng, line, others)) for line in lines]
        waiting = [item for item in waiting if _length(item) < ROW_TOKENS[-1]]
        while waiting:
            width = next(width for width in ROW_TOKENS if _length(waiting[0]) < width)
            rows = [_take_row(waiting, width) for _ in range(BATCH_TOKENS // width)]
            yield [item[0] for row in rows for item in row], _batch(rows, width)

    def _encoded(self, line: Example, example: Example) -> Encoded:
        texts = model_input(example.message, example.previous), model_output(example.steps)
        asked, steps = (self._tokenizer.encode(text).ids for text in texts)
        return line, asked, steps


def _length(item: Encoded) -> int:
    return len(item[1]) + len(item[2]) - 1  # the last token is only a target


def _take_row(waiting: list[Encoded], width: int) -> list[Encoded]:
    row, room = [], width - 1
    while fitting := [item for item in waiting if _length(item) <= room]:
        item = max(fitting, key=_length) if room < 45 else fitting[0]
        waiting.remove(item)
        row.append(item)
        room -= _length(item)
    return row


def _batch(rows: list[list[Encoded]], width: int) -> Batch:
    blank, cells, owner = (START_TOKEN, 0, -1, -1), [], 0
    for row in rows:
        filled = [blank]
        for _, asked, steps in row:
            tokens, targets = asked + steps, [-1] * (len(asked) - 1) + steps
            filled += [(tokens[at], at + 1, owner, target) for at, target in enumerate(targets)]
            owner += 1
        cells.append(filled + [blank] * (width - len(filled)))
    return Batch(*torch.tensor(cells).permute(2, 0, 1).contiguous())
