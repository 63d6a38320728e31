"""`python -m training.train` trains the reader's adapter. Run again, it goes on from its last checkpoint."""

import argparse
import time
from functools import partial
from pathlib import Path
from random import Random

import torch

from models.hub import fetch
from models.reader import ADAPTER
from models.weights import DEFAULT_MODEL
from training import lessons
from training.adapter_file import read_adapter, write_adapter
from training.network import Network

STEPS = 5400
LEARNING_RATE = 1e-3
WARMUP_STEPS, DECAY_SHARE = 20, 0.35
ROUND_EXAMPLES = 600  # then the example files are read again, and a checkpoint is saved
ROUNDS_PER_SCORE = 8
AVERAGED_STEPS = 80


class Run:
    def __init__(self, checkpoint: Path, steps: int, start_from: Path | None) -> None:
        torch.manual_seed(0)
        source = partial(fetch, DEFAULT_MODEL)
        self.network, self.packer = Network(source), lessons.Packer(source("tokenizer.json"))
        if start_from:
            read_adapter(start_from, self.network.config, into=self.network.state_dict())
        self.optimizer = torch.optim.AdamW(self.network.parameters(), betas=(0.9, 0.99), fused=True)
        self.checkpoint, self.steps, self.step = checkpoint, steps, 0
        self.doubt: dict[str, float] = {}
        # What is exported: an average over the last steps reads better than the last step's weights.
        self.average = {name: value.clone() for name, value in self.network.state_dict().items()}
        if checkpoint.exists():
            saved = torch.load(checkpoint)
            self.network.load_state_dict(saved["network"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.step, self.doubt, self.average = saved["step"], saved["doubt"], saved["average"]

    def save(self) -> None:
        state = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        unfinished = self.checkpoint.with_suffix(".partial")
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        torch.save(state | {"step": self.step, "doubt": self.doubt, "average": self.average}, unfinished)
        unfinished.replace(self.checkpoint)

    def train_round(self) -> str:
        rng, examples = Random(self.step), lessons.good_examples(held_out=False)
        chosen = lessons.drawn(rng, examples, self.doubt, ROUND_EXAMPLES)
        seen: list[float] = []
        for lines, batch in self.packer.batches(rng, chosen, examples):
            if self.step == self.steps or not batch.owners[-1].ge(0).any():  # a thin batch is a noisy step
                break
            losses = self.network(batch)
            losses.sum().backward()
            self.update()
            for line, loss in zip(lines, losses.tolist(), strict=True):
                lessons.note_loss(self.doubt, line, loss)
                seen.append(loss)
        return f"{len(seen)} of {len(examples)} lines, loss {sum(seen) / max(len(seen), 1):.2f}"

    def update(self) -> None:
        self.step += 1
        pace = min(self.step / WARMUP_STEPS, 1, (self.steps + 1 - self.step) / (self.steps * DECAY_SHARE))
        self.optimizer.param_groups[0]["lr"] = LEARNING_RATE * pace
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        for name, value in self.network.state_dict().items():
            self.average[name].lerp_(value, 1 / min(1 + self.step / 10, AVERAGED_STEPS))

    def held_out(self) -> str:
        examples = lessons.good_examples(held_out=True)
        batches = self.packer.batches(Random(0), examples, examples)
        losses = torch.cat([self.network(batch).detach() for _, batch in batches])
        return f"held out: loss {losses.mean():.2f}, {(losses.neg().exp() > 0.5).float().mean():.0%} likely"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=STEPS, help="the learning rate falls to zero at the last"
    )
    parser.add_argument("--checkpoint", type=Path, default=Path("build/reader.pt"))
    parser.add_argument("--adapter", type=Path, default=ADAPTER)
    parser.add_argument("--start-from", type=Path, help="an adapter to train on from, without a checkpoint")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    run, started, rounds = Run(options.checkpoint, options.steps, options.start_from), time.monotonic(), 0
    while run.step < run.steps:
        progress = run.train_round()
        run.save()
        write_adapter(run.average, run.network.config, options.adapter)
        print(f"step {run.step}, {time.monotonic() - started:.0f} s: {progress}", flush=True)
        rounds += 1
        if rounds % ROUNDS_PER_SCORE == 0 or run.step == run.steps:
            print(run.held_out(), flush=True)


if __name__ == "__main__":
    main()
