"""Examples from the model-written templates. templates/README.md has their format."""

import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from convrec.catalog.fields import Field
from convrec.language.concepts import concept_of
from convrec.language.thesaurus import entries
from convrec.understanding.encoder import Encoder
from convrec.understanding.head import LAST_ACTS, Piece
from convrec.understanding.layers import Act, Stance
from convrec.understanding.message import Message
from convrec.understanding.training.examples import ANY, Example, Finder

FOLDER = Path(__file__).parent
COMMON = 16
"""How much more often a `!common` line is drawn."""
COURTESIES = ({Act.GREET}, {Act.THANK})
STOPS = [", ", ", ", ". ", ". ", " - ", "... ", "; ", "! "]
LINKS = [" and ", ", and ", " but ", ", but ", " ", " ", ", so "]
SLIP_CHANCE = 0.012
UNCOMMON = slice(1500, 16000)
"""Ranks in the encoder's vocabulary."""


@dataclass(frozen=True)
class Template:
    text: str
    acts: frozenset[Act]
    flags: frozenset[str]


class Part(NamedTuple):
    text: str
    stance: Stance = Stance.MENTIONED
    soft: bool = False


@cache
def slots() -> dict[str, list[str]]:
    return tomllib.loads((FOLDER / "slots.toml").read_text(encoding="utf-8"))


def read_templates() -> Iterator[Template]:
    for path in sorted((FOLDER / "templates").glob("*.txt")):
        header: list[str] = []
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line.startswith("=="):
                header = line.split()[1:]
            else:
                flags = {word for word in header if word[0] in "@!"}
                yield Template(line, frozenset(map(Act, set(header) - flags)), frozenset({*flags, path.stem}))


def expand(text: str, rng: random.Random, any_words: Sequence[str] = ("thing",)) -> list[Part]:
    """`any_words` fills the slot of that name, so that a stance is learned from its context and not from its word."""
    fillers = {**slots(), "any_word": any_words}
    while "{" in text or "(" in text:
        text = re.sub(r"\(([^()]*)\)", lambda match: rng.choice(match[1].split("|")), text)
        text = re.sub(r"\{(\w+)\}", lambda match: rng.choice(fillers[match[1]]), text)
    parts = re.finditer(r"\[(\w+)(\??) ([^\]]*)\]|[^\[]+", " ".join(text.split()))
    return [Part(part[3], Stance(part[1]), bool(part[2])) if part[1] else Part(part[0]) for part in parts]


def finders(encoder: Encoder) -> list[Finder]:
    """From a catalog with few values, fields and titles to one with so many that they turn up in small talk too."""
    known = slots()
    few: dict[Field, list[object]] = {
        Field("title", "title"): [*known["known_title"]],
        Field("category", "category"): [*known["known_value"]],
        Field("author", "category"): [*known["known_person"]],
        Field("price", "number", "€"): [5.0, 2000.0],
        Field("year", "number"): [1950.0, 2020.0],
        Field("duration", "number", "min"): [10.0, 200.0],
        Field("weight", "number", "kg"): [0.5, 5.0],
        Field("popularity", "popularity"): [2.0, 1.0, 1.0, 1.0],
    }
    numbers = [Field("rating", "number"), Field("screen size", "number", "inch"), Field("memory", "number", "GB")]
    many: dict[Field, list[object]] = {field: [1.0, 32.0] for field in (*numbers, Field("guests", "number", "people"))}
    many = few | many
    for name in sorted(set(known["field"]) - {field.name for field in many}):
        many[Field(name, "detail" if concept_of(name, False, True).name else "category")] = [f"{name[:3]}qx"]
    many[Field("title", "title")] = [*known["known_title"], *known["everyday_title"]]
    many[Field("category", "category")] = [*known["known_value"], *(" ".join(entry.names[0]) for entry in entries())]
    some = few | {Field("title", "title"): [*known["known_title"], *known["everyday_title"][::2]]}
    return [Finder(columns, encoder) for columns in (few, some, many)]


class Writer:
    def __init__(self, encoder: Encoder, seed: int) -> None:
        self._rng, self._finders = random.Random(seed), finders(encoder)
        self._words = list(encoder.word_ranks)[UNCOMMON]
        templates = list(read_templates())
        self._asides = [template for template in templates if "asides" in template.flags]
        self._courtesies = [template for template in templates if template.acts in COURTESIES]
        self._all = [
            t for t in templates if "asides" not in t.flags for _ in range(COMMON if "!common" in t.flags else 1)
        ]
        self._joinable = [template for template in self._all if "!alone" not in template.flags]
        self._wishes = [template for template in self._joinable if "[" in template.text or "{request}" in template.text]

    def example(self) -> Example:
        rng, templates = self._rng, self._chosen()
        parts = expand(templates[0].text, rng, self._words)
        for template in templates[1:]:
            following = expand(template.text, rng, self._words)
            parts += [Part(self._joint(parts, following)), *following]
        parts = self._roughened(parts)

        nouns = (*slots()["noun"], *slots()["nouns"]) if rng.random() < 0.7 else ()
        message, _, pieces = rng.choice(self._finders).find("".join(part.text for part in parts), nouns)
        owners = [part for part in parts for _ in part.text]
        labels = [_label(piece, message, [owners[start] for start, _ in message.spans]) for piece in pieces]
        contexts = [flag[1:] for template in templates for flag in sorted(template.flags) if flag[0] == "@"]
        last_act = (
            contexts[0] if contexts and rng.random() < 0.5 else rng.choice([*LAST_ACTS, None, "ask", "recommend"])
        )
        acts = {act: any(act in template.acts for template in templates) for act in Act}
        return Example(pieces, last_act, [stances for stances, _ in labels], [soft for _, soft in labels], acts)

    def _chosen(self) -> list[Template]:
        rng = self._rng
        templates = [rng.choice(self._all if rng.random() < 0.99 else self._asides)]
        if "!alone" not in templates[0].flags:
            for chance, pool in (
                (0.17, self._wishes),
                (0.03, self._wishes),
                (0.08, self._joinable),
                (0.12, self._asides),
            ):
                if rng.random() < chance:
                    templates.append(rng.choice(pool))
            rng.shuffle(templates)
        if rng.random() < 0.07:
            templates.append(rng.choice(self._courtesies))
        opening, closing = {Act.GREET, Act.YES, Act.NO, Act.RESTART, Act.UNDO}, {Act.BYE}
        return sorted(templates, key=lambda t: (Act.GREET not in t.acts, not t.acts & opening, bool(t.acts & closing)))

    def _joint(self, before: list[Part], after: list[Part]) -> str:
        """Without a stop, "no" and "horror" would run together into something else."""
        last = "".join(part.text for part in before).strip()
        if last.endswith(("?", "!", ".")):
            return " "
        opens_with_words = after and after[0].stance == Stance.MENTIONED and len(after[0].text.split()) > 1
        return self._rng.choice(STOPS + LINKS if opens_with_words and len(last.split()) > 2 else STOPS)

    def _roughened(self, parts: list[Part]) -> list[Part]:
        rng, texts = self._rng, [part.text for part in parts]
        if rng.random() < 0.5:
            texts = [text.lower() for text in texts]
        for marks, chance in (("'", 0.35), ("?!", 0.45)):
            if rng.random() < chance:
                texts = [re.sub(f"[{marks}]", "", text) for text in texts]
        if rng.random() < 0.25:  # but a comma stays beside "no", where it carries the meaning
            texts = [re.sub(r"(?<![Nn]o),(?= \w+ )", "", text) for text in texts]
        texts = [re.sub(r"[a-z]{4,}", self._slip, text) for text in texts]
        ending = Part(rng.choice(["", "", "", "", "", ".", ".", "!", "?", " please", ", please", " lol", "..."]))
        is_closed = "".join(texts).endswith(("?", "!", "."))
        return [part._replace(text=text) for part, text in zip(parts, texts, strict=True)] + [ending] * (not is_closed)

    def _slip(self, match: re.Match[str]) -> str:
        word = match[0]
        if self._rng.random() > SLIP_CHANCE:
            return word
        at = self._rng.randrange(1, len(word) - 1)
        return word[:at] + self._rng.choice(["", word[at] * 2]) + word[at + 1 :]


def _label(piece: Piece, message: Message, parts: list[Part]) -> tuple[frozenset[Stance], bool | None]:
    """`parts` holds each word's part. Filler that only goes with a labelled word may be read either way."""
    if not piece.words:
        return ANY, None
    labelled = [parts[at] for at in piece.words if parts[at].stance != Stance.MENTIONED]
    if not labelled:
        return frozenset({Stance.MENTIONED}), None
    stances = frozenset(part.stance for part in labelled)
    has_content = any(part is labelled[0] and not filler for part, filler in zip(parts, message.filler, strict=True))
    return stances | ({Stance.MENTIONED} if piece.kind == "filler" and has_content else set()), labelled[0].soft
