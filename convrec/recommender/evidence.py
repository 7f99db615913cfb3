"""The likelihood of each thing a person can say. Chat and the simulator both build their evidence from these."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from convrec.protocols import Evidence
from convrec.recommender.graph import Graph
from convrec.recommender.tensors import marks
from convrec.settings import Settings

UNKNOWN = 1
BROKEN = 2
OUT = 1 << 14
"""The tier of a row that is never shown, even as a near miss."""

PREFERENCE_ODDS = 0.03
"""How likely an item is to be the one sought if it goes against a preference, beside one that meets it."""
DECLINE_ODDS = {"soft": 0.1, "hard": 0.0, "ignored": 1.0}
"""The same for an item with a value that was offered and not picked: "not especially" is weaker than "rather not"."""
TIE_BREAK = 1e-3


def begin(graph: Graph, prior: Tensor, user: Tensor | None = None) -> Evidence:
    """Before anything is said. `prior` is (conversations, items) of log probabilities."""
    count = len(prior)
    nothing = torch.full((count, 1), -1, device=graph.device)
    return Evidence(
        weight=by_row(graph, prior),
        leaning=prior.new_zeros(count, 1),
        tier=(~graph.available * OUT).to(torch.int16).expand(count, -1),
        closed=torch.zeros(count, graph.attributes, dtype=torch.bool, device=graph.device),
        confirmed=nothing,
        declined=nothing,
        refused=nothing,
        last_field=nothing[:, 0],
        outcomes=nothing[:, :0],
        user=nothing[:, 0] if user is None else user,
    )


def by_row(graph: Graph, scores: Tensor) -> Tensor:
    """(conversations, rows) of weights: each item's log score, shared among its rows and with ties broken."""
    return graph.to_rows(scores + TIE_BREAK * graph.lot) + graph.row_share


def joined(each: Sequence[Evidence]) -> Evidence:
    """One batch of conversations that are all at the same turn."""

    def column(parts: list[Tensor]) -> Tensor:
        width = max(part.shape[-1] for part in parts)
        if parts[0].is_floating_point():
            return torch.cat([part.expand(-1, width) for part in parts])
        return torch.cat([pad(part, (0, width - part.shape[1]), value=-1) if part.ndim > 1 else part for part in parts])

    return Evidence(*(column([getattr(one, field.name) for one in each]) for field in fields(Evidence)))


def require(evidence: Evidence, meets: Tensor, known: Tensor) -> Evidence:
    """A hard wish. Both masks are (conversations, rows); a row that doesn't meet it is broken or unknown."""
    failing = (~meets).to(torch.int16)
    broken = failing * known
    return replace(evidence, tier=evidence.tier.add(broken, alpha=BROKEN).bitwise_or_(failing.sub_(broken)))


def prefer(evidence: Evidence, meets: Tensor, known: Tensor, odds: float = PREFERENCE_ODDS) -> Evidence:
    """A soft wish. An unknown row lies halfway between those that meet it and those that don't."""
    return lean(evidence, ~meets * (1.0 + known) * (math.log(odds) / 2))


def lean(evidence: Evidence, log_likelihood: Tensor) -> Evidence:
    return replace(evidence, leaning=evidence.leaning + log_likelihood)


def _weigh(evidence: Evidence, log_likelihood: Tensor) -> Evidence:
    return replace(evidence, weight=evidence.weight + log_likelihood)


def rule_out(evidence: Evidence, graph: Graph, items: Tensor) -> Evidence:
    """`items` is (conversations, any number): seen, liked and the like."""
    if graph.has_variants:
        return replace(evidence, tier=evidence.tier.masked_fill(graph.to_rows(marks(items, graph.items)), OUT))
    raised = torch.full_like(items, OUT, dtype=evidence.tier.dtype).masked_fill_(items < 0, 0)
    return replace(evidence, tier=evidence.tier.scatter_reduce(1, items.clamp(min=0), raised, "amax"))


def refuse(evidence: Evidence, graph: Graph, items: Tensor) -> Evidence:
    """These (conversations, any number) items were listed and turned down."""
    return replace(rule_out(evidence, graph, items), refused=torch.cat([evidence.refused, items], 1))


def confirm(evidence: Evidence, attributes: Tensor) -> Evidence:
    return replace(evidence, confirmed=torch.cat([evidence.confirmed, attributes], 1))


def close(evidence: Evidence, graph: Graph, attributes: Tensor) -> Evidence:
    """Never ask about these (conversations, any number) attributes."""
    return replace(evidence, closed=evidence.closed | marks(attributes, graph.attributes))


def close_field(evidence: Evidence, graph: Graph, field: Tensor) -> Evidence:
    """Never ask about each conversation's field."""
    return replace(evidence, closed=evidence.closed | (graph.attribute_field[:-1] == field[:, None]))


def pass_over(evidence: Evidence, graph: Graph, offered: Tensor) -> Evidence:
    """A question about these (conversations, values) went unanswered. A choice stood for its whole field."""
    field = graph.attribute_field[offered[:, 0]].masked_fill((offered >= 0).sum(1) < 2, -1)
    return close_field(close(evidence, graph, offered), graph, field)


def volunteer(evidence: Evidence, graph: Graph, attributes: Tensor) -> Evidence:
    """The person, unasked, wants at least one of these (conversations, alternatives) attributes.

    What they named is one pick among the item's values in that field, so it weighs 1 / their count.
    """
    fields = graph.attribute_field[attributes]
    counts = graph.value_counts.index_select(0, fields.flatten() % (graph.fields + 1)).unflatten(0, fields.shape)
    meets = graph.count(attributes).bool() | (attributes < 0).all(1, keepdim=True)
    evidence = require(evidence, meets, known=counts.amin(1).bool())
    evidence = _weigh(evidence, -(counts * graph.multiple[fields, None]).amax(1).clamp_(min=1).float().log_())
    evidence = confirm(evidence, attributes)
    settled = ~graph.multiple[fields[:, 0]] & ((fields == fields[:, :1]) | (fields < 0)).all(1)
    return close_field(close(evidence, graph, attributes), graph, fields[:, 0].masked_fill(~settled, -1))


def answer(evidence: Evidence, graph: Graph, settings: Settings, offered: Tensor, picked: Tensor) -> Evidence:
    """The person picks some of the offered values, or none. Both are (conversations, values); `picked` is a mask."""
    field = graph.attribute_field[offered[:, 0]]
    yes = picked.any(1, keepdim=True)
    known = graph.value_counts.index_select(0, field % (graph.fields + 1)).bool()
    among = hits = graph.count(offered)
    if offered.shape[1] > 1:
        # An item with several of the offered values could as well have led to another pick.
        hits = graph.count(offered.masked_fill(~picked, -1))
        evidence = _weigh(evidence, (hits.clamp(min=1) / among.clamp(min=1)).log() * (hits > 0))
    meets = (hits.bool() & yes) | (~among.bool() & known & ~yes)

    yes_odds = settings.answer_error / (1 - settings.answer_error)
    no_odds = max(yes_odds, DECLINE_ODDS[settings.declines])
    for odds, met in [(yes_odds, meets)] if yes_odds == no_odds else [(yes_odds, meets | ~yes), (no_odds, meets | yes)]:
        if odds < 1:
            evidence = prefer(evidence, met, known, odds) if odds else require(evidence, met, known)

    evidence = confirm(evidence, offered.masked_fill(~picked, -1))
    evidence = replace(evidence, declined=torch.cat([evidence.declined, offered.masked_fill(yes, -1)], 1))
    settled = yes[:, 0] & ~graph.multiple[field]
    return close_field(close(evidence, graph, offered), graph, field.masked_fill(~settled, -1))
