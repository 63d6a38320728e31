"""`python -m training.matcher.train` trains the matcher's adapter. Run it again to resume."""

import argparse
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save_file
from torch import Tensor

from models.matcher import ADAPTER, ANSWERING, SCALE
from training.matcher.network import Network
from training.matcher.shelves import Shelf, shelves

EPOCHS = 3
LEARNING_RATE, WARMUP_STEPS = 8e-4, 8
QUESTIONS_PER_STEP = 80
STEPS_PER_SAVE = 20
WITHOUT_ITS_ANSWER = 0.4  # the weight of each question asked again, with the answering line hidden
BARE_SHARE = 0.15  # of steps, in which sentences lose their headings


def loss_on(shelf: Shelf, network: Network, rng: Random) -> Tensor:
    """Each question chooses among its shop's sentences and "no answer", whose score is zero."""
    questions = rng.sample(shelf.questions, min(len(shelf.questions), QUESTIONS_PER_STEP))
    places = shelf.places
    if rng.random() < BARE_SHARE:
        places = [(passage.model_copy(update={"headings": ()}), at) for passage, at in places]
    sentences = network([passage.in_context(at) for passage, at in places])
    cosines = network([question.text for question in questions]) @ sentences.T
    scores = torch.nn.functional.pad(SCALE * (cosines - ANSWERING), (0, 1))
    right = torch.zeros_like(scores, dtype=torch.bool)
    for row, question in zip(right, questions, strict=True):
        row[list(question.near) if question.answered else -1] = True
    choice = scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)
    # Otherwise it learns which topics shops tend to omit, and not whether this shop does.
    hidden = scores.masked_fill(right, -1e4).logsumexp(1) * ~right[:, -1]
    return (choice + WITHOUT_ITS_ANSWER * hidden).mean()


def train(checkpoint: Path, adapter: Path) -> None:
    torch.manual_seed(0)
    network, step = Network(), 0
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        step = saved["step"]
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    taught = [shelf for shelf in shelves() if not shelf.held_out]
    order = [shelf for epoch in range(EPOCHS) for shelf in Random(epoch).sample(taught, len(taught))]
    for shelf in order[step:]:
        share = min((step + 1) / WARMUP_STEPS, 1, 1.5 * (1 - step / len(order)))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        loss = loss_on(shelf, network, Random(step))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step % STEPS_PER_SAVE == 0 or step == len(order):
            print(f"step {step} of {len(order)}, loss {loss.item():.2f}", flush=True)
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            save_file({name: value.detach().half() for name, value in network.changes.items()}, adapter)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=Path("build/matcher.pt"))
    parser.add_argument("--adapter", type=Path, default=ADAPTER)
    train(**vars(parser.parse_args()))
