"""A view over facts that one visitor assumes. It is held in memory, and nothing of it is saved or shared."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kgcore.data.assemble import fact_keys
from kgcore.data.change import Change, Difference, applied
from kgcore.data.graph import Graph, among
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.signals.signal import Arrays, ChangeContext, SharedArtifacts
from kgcore.workspace.following import carried_over, extended, folded_in
from kgcore.workspace.view import View

MOST_FACTS = 20_000


class _Scratch:
    """Artifacts that lie over a workspace's own, in memory."""

    private = True

    def __init__(self, beneath: SharedArtifacts) -> None:
        self.beneath = beneath
        self.may_download = beneath.may_download
        self.own: dict[str, Arrays] = {}

    def get(self, key: str) -> Arrays | None:
        return self.own[key] if key in self.own else self.beneath.get(key)

    def put(self, key: str, arrays: Arrays) -> None:
        self.own[key] = arrays

    def checkpoint(self, key: str) -> Path | None:
        return None


class WhatIf(View):
    """Paths, prototypes, text links and the vectors of the entities concerned all follow the change.

    Over the measured view, facts that it holds out stay held out.
    """

    def __init__(self, view: View, change: Change) -> None:
        if len(change.added) + len(change.removed) + len(change.entities) > MOST_FACTS:
            raise UserError(f"A what-if takes at most {MOST_FACTS:,} facts. Put more in with: kgcore add")
        self.beneath = view
        self.difference = _assumed(view, change)
        super().__init__(view.entry, self.difference.after, view.artifacts, view.device)
        self.shared = _Scratch(view.shared)
        context = ChangeContext(self.difference, self.shared, recount=False)
        changed = np.concatenate([self.difference.added, self.difference.removed])
        embeddings = folded_in(extended(view.reranker, context), view.entry, self.difference, changed)
        self.reranker = carried_over(view.reranker, embeddings, context)
        self.saved = view.saved
        self.remarks = tuple(dict.fromkeys(context.lacking))

    @property
    def view_name(self) -> str:
        return "what-if"

    @property
    def provenance(self) -> str:
        return " ".join([self.beneath.provenance, f"What if: {self.difference}.", *self.remarks])


def _assumed(view: View, change: Change) -> Difference:
    graph = view.graph
    difference = applied(graph, change)
    after = difference.after
    if len(difference.new_relations):
        name = after.relations.ids[difference.new_relations[0]]
        raise UserError(f'The graph has no relation "{name}". A what-if cannot bring a new one; kgcore add can.')
    told = applied(graph, Change(added=change.added, entities=change.entities)).after
    if absent := len(set(change.removed)) - (len(told.train) - len(after.train)):
        raise UserError(f"Of the facts to go without, the model was never told {counted(absent, 'fact')}.")
    return Difference(graph, _without_held_out(after, difference))


def _without_held_out(graph: Graph, difference: Difference) -> Graph:
    """A held-out fact that is assumed is no longer held out."""
    sizes = len(graph.entities), len(graph.relations)
    assumed = np.sort(fact_keys(difference.added, *sizes))
    valid, test = (facts[~among(fact_keys(facts, *sizes), assumed)] for facts in (graph.valid, graph.test))
    return replace(graph, valid=valid, test=test)
