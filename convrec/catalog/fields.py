"""A column of a catalog, once its role is known."""

import re
from dataclasses import dataclass
from functools import cached_property

from convrec.language import load
from convrec.language.concepts import Concept, concept_of, units
from convrec.language.words import header_words

ROLES = (
    "id", "title", "category", "tags", "number", "text", "detail", "image", "link", "available", "popularity", "ignore"
)  # fmt: skip
SINGLE_ROLES = ("id", "title", "image", "link", "popularity")
WISH_ROLES = ("category", "tags", "number")
FEW_VALUES = 40


@dataclass(frozen=True)
class Field:
    name: str
    role: str
    unit: str = ""
    separator: str = ""
    ask: bool = True
    """Whether the bot may ask about it. It can be wished for either way."""
    end: str = ""
    """`min` or `max`, if it is one end of an interval."""
    interval: str = ""
    """What the two ends' names have in common."""
    friendly_name: str = ""

    @cached_property
    def concept(self) -> Concept:
        if self.role not in (*WISH_ROLES, "detail"):
            return Concept()
        return concept_of(self._plain_name, self.role == "number", self.role == "detail")

    @cached_property
    def label(self) -> str:
        """What replies call it."""
        if self.friendly_name:
            return self.friendly_name
        name = header_words(self._plain_name)
        if self.role == "text" and set(name) & set(load("columns")["markup"]):
            return load("columns")["roles"]["text"][0]
        if self.unit and (unit := units().ending(name, len(name))) and unit[0]:
            name = name[: unit[0]]
        elif name[1:] and name[-1:] == header_words(self.unit) and self.name.endswith(")"):
            name = name[:-1]
        if self.concept.label and " ".join(name) in self.concept.headers:
            return self.concept.label
        initials = (
            set() if self.name.isupper() and len(self.name) > 3 else set(re.findall(r"\b[A-Z]{2,4}\b", self.name))
        )
        return " ".join(word.upper() if word.upper() in initials else word for word in name) or self.name

    @property
    def private(self) -> bool:
        """Sales figures may set the order of a list, but are nobody else's business."""
        return self.role == "popularity" and bool(set(header_words(self.name)) & set(load("columns")["confidential"]))

    @cached_property
    def _plain_name(self) -> str:
        return self.interval or plain_name(self.name)


def plain_name(header: str) -> str:
    """Without the words by which an export says where a column comes from: "Variant Price", "price.double"."""
    header = re.sub(r"(?i)\s*\((\w+(\.[\w-]+)+|[\d\s/–-]+|out of \d+)\)$", "", header) or header  # a source, or a scale
    name, wrapping = header_words(header), load("columns")["wrapping"]
    while len(name) > 1 and name[0] in wrapping["before"]:
        name = name[1:]
    while len(name) > 1 and name[-1] in (*wrapping["after"] * ("." in header), *load("columns")["hundredths"]):
        name = name[:-1]
    return " ".join(name)
