import random

import torch

from convrec.state import State
from convrec.understanding.encoder import load_encoder
from convrec.understanding.head import STANCES, masked
from convrec.understanding.layers import Stance
from convrec.understanding.training import written
from convrec.understanding.training.__main__ import batches, train
from convrec.understanding.training.written import Part


def test_every_template_expands_to_plain_labelled_text():
    rng = random.Random(0)
    templates = list(written.read_templates())
    assert len({template.text for template in templates}) > 5000
    for template in templates:
        text = "".join(part.text for part in written.expand(template.text, rng))
        assert text.strip() and not set(text) & set("[]{}|"), template


def test_a_label_covers_its_slot_and_not_its_cue():
    assert written.expand("(no|no) [avoided? x y] please", random.Random(0)) == [
        Part("no "), Part("x y", Stance.AVOIDED, soft=True), Part(" please")
    ]  # fmt: skip


def test_the_head_sees_the_same_whatever_the_catalog_calls_things(films, shop):
    def seen(bot, text):
        said = bot.tracker.read(text, State(), None)
        return [piece.text for piece in masked(said.message, said.mentions)]

    assert seen(films, "no horror, under 90 minutes") == seen(shop, "no leather, under $50")


def test_training_fits_its_examples(private_folders):
    torch.manual_seed(0)
    encoder = load_encoder(torch.device("cpu"))
    writer = written.Writer(encoder, seed=0)
    examples = [example for example in (writer.example() for _ in range(300)) if len(example.pieces) in (4, 5)]
    data = [batch._replace(vectors=batch.vectors.float()) for batch in batches(examples, encoder)]
    network = train(data, 40, encoder.device, random.Random(0)).eval()
    for batch in data:
        chosen = network(batch.vectors, batch.marks).stances.argmax(2, keepdim=True)
        assert batch.possible.gather(2, chosen).float().mean() > 0.95
        assert (chosen != STANCES.index(Stance.MENTIONED)).any()
