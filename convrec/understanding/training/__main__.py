"""Trains the stance head, and overwrites the shipped weights unless told another place.

python -m convrec.understanding.training --woz woz_train_en.json ontology_dstc2_en.json --redial valid_data.jsonl
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from rich.progress import track
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from convrec.recommender.tensors import choose_device
from convrec.understanding.encoder import Encoder, load_encoder
from convrec.understanding.head import (
    ACTS,
    ENCODER_LAYERS,
    KINDS,
    STANCES,
    WEIGHTS,
    WINDOW,
    Committee,
    Network,
    marks_of,
)
from convrec.understanding.training.corpora import redial_examples, woz_examples
from convrec.understanding.training.examples import Example
from convrec.understanding.training.written import Writer

BATCH = 64
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 3e-3, 0.3, 0.15
PIECE_DROPOUT = 0.04
"""The share of words whose vectors are blanked, so that no reading hangs on one word of the templates."""
MENTION_WEIGHT, ACT_WEIGHT, MISSED_ACT_WEIGHT = 2.0, 2.0, 3.0
"""In the loss, beside a plain word's stance."""
CORPUS_REPEATS = 2
UNKNOWN = -1


class Batch(NamedTuple):
    """Messages of one length, so that nothing is padded."""

    vectors: Tensor
    marks: Tensor
    possible: Tensor
    """(messages, pieces, stances)"""
    soft: Tensor
    """(messages, pieces): 0, 1 or UNKNOWN, as `acts` is."""
    acts: Tensor


def batches(examples: list[Example], encoder: Encoder) -> Iterator[Batch]:
    by_length = defaultdict(list)
    for example in examples:
        if 0 < len(example.pieces) <= WINDOW:
            by_length[len(example.pieces)].append(example)
    groups = [same[at : at + BATCH] for same in by_length.values() for at in range(0, len(same), BATCH)]
    for group in track(groups, "Encoding"):
        vectors = encoder.embed_words([[piece.text for piece in example.pieces] for example in group], ENCODER_LAYERS)
        tensors = (
            vectors.bfloat16(),
            torch.stack([marks_of(example.pieces, example.last_act) for example in group]),
            torch.tensor([[[stance in possible for stance in STANCES] for possible in e.stances] for e in group]),
            torch.tensor([[UNKNOWN if soft is None else float(soft) for soft in e.soft] for e in group]).float(),
            torch.tensor([[float(example.acts.get(act, UNKNOWN)) for act in ACTS] for example in group]),
        )
        yield Batch(*(tensor.to(encoder.device) for tensor in tensors))


def loss_of(network: Network, batch: Batch) -> Tensor:
    kept = torch.rand_like(batch.vectors[..., :1]) > PIECE_DROPOUT
    stances, soft, acts = (scores.float() for scores in network(batch.vectors * kept, batch.marks))
    errors = stances.logsumexp(2) - stances.masked_fill(~batch.possible, -torch.inf).logsumexp(2)
    loss = (errors * torch.where(batch.marks[..., 0] > KINDS.index("field"), MENTION_WEIGHT, 1)).sum()
    act_weights = ACT_WEIGHT * torch.where(batch.acts == 1, MISSED_ACT_WEIGHT, 1)
    for scores, labels, weights in ((soft, batch.soft, 1), (acts, batch.acts, act_weights)):
        known = weights * (labels != UNKNOWN)
        loss += binary_cross_entropy_with_logits(scores, labels.clamp(min=0), known, reduction="sum")
    return loss / BATCH


def train(data: list[Batch], epochs: int, device: torch.device, rng: random.Random) -> Network:
    network = Network(DROPOUT).to(device)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, epochs * len(data), pct_start=0.1)
    for epoch in range(epochs):
        total = 0.0
        for batch in track(rng.sample(data, len(data)), f"Epoch {epoch + 1} of {epochs}"):
            optimizer.zero_grad()
            (loss := loss_of(network, batch)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"loss {total / len(data):.3f}")
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--woz", nargs=2, type=Path, metavar=("TRAIN", "ONTOLOGY"), help="WOZ 2.0's files")
    parser.add_argument("--redial", type=Path, help="ReDial's dialogues; every fifth is left for measuring")
    parser.add_argument("--examples", type=int, default=130_000, help="how many to draw from the templates")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--networks", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    rng, encoder = random.Random(options.seed), load_encoder(choose_device("auto"))
    writer = Writer(encoder, options.seed)
    examples = [writer.example() for _ in track(range(options.examples), "Writing")]
    if options.woz:
        examples += list(woz_examples(options.woz[0], options.woz[1], encoder)) * CORPUS_REPEATS
    if options.redial:
        examples += list(redial_examples(options.redial, encoder)) * CORPUS_REPEATS
    rng.shuffle(examples)
    with torch.autocast(encoder.device.type, torch.bfloat16, cache_enabled=False):
        data = list(batches(examples, encoder))
        committee = Committee(train(data, options.epochs, encoder.device, rng) for _ in range(options.networks))
    save_file({name: tensor.half().cpu() for name, tensor in committee.state_dict().items()}, options.out)


if __name__ == "__main__":
    main()
