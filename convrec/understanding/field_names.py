"""What a catalog's fields may be called."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from convrec.catalog.catalog import Catalog
from convrec.catalog.fields import Field
from convrec.language.concepts import unit_named
from convrec.language.thesaurus import entries
from convrec.language.words import header_words, plural, words
from convrec.understanding.grammar import filler_for


def field_names(catalog: Catalog, synonyms: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Each phrase with its field. A later one overrules an earlier, so a header's own words come last."""
    fields = catalog.having("category", "tags", "number", "text", "detail", "available")
    filler = filler_for(catalog.noun)
    parts = {
        field.name: {word for word in words(field.label) if word not in filler and not unit_named(word) and word[2:]}
        for field in fields
        if field.role != "available"
    }
    shared = Counter(word for own in parts.values() for word in own)
    # One word of a longer name will do, if it is that field's alone: "battery" for "battery life".
    aliases = [(word, name) for name, own in parts.items() for word in sorted(own) if shared[word] == 1]
    aliases += [(alias, field.name) for field in reversed(fields) for alias in field.concept.aliases]
    for name, own in parts.items():  # a publisher is who publishes
        roots = [match[1] for word in sorted(own) if (match := re.fullmatch("(.{5,})[eo]rs?", word))]
        aliases += [
            (root + ending, name)
            for root in roots
            for ending in ("es", "s", "ed by")
            if catalog.fields[name].concept.leads
        ]
    labels = {words(field.label): field.name for field in fields}
    aliases += [
        (" ".join(other), labels[key]) for e in entries() for key in e.names if key in labels for other in e.names
    ]
    for field in fields:
        given = (" ".join(header_words(field.name)), field.label, *_own_unit(field), *synonyms.get(field.name, ()))
        aliases += [(alias, field.name) for alias in given]
    for inflect in (lambda alias: re.sub("ies$", "y", alias).removesuffix("s"), lambda alias: alias + "s", plural):
        yield from ((form, name) for alias, name in aliases if (form := inflect(alias)) not in filler)
    yield from aliases


def _own_unit(field: Field) -> list[str]:
    """A unit that only this catalog knows names its field: "under 20 V"."""
    return [field.unit] if field.unit and not unit_named(field.unit) else []
