"""Making a model's final view: from its measured view after a build, and from its last final view after a change."""

from dataclasses import dataclass
from functools import partial

from kgcore.building.saving import saved_signals, saved_vectors, trained
from kgcore.data.change import Difference
from kgcore.data.graph import Graph
from kgcore.errors import UserError
from kgcore.models.embeddings import Embeddings
from kgcore.progress import Progress
from kgcore.rerank.reranker import Reranker
from kgcore.signals.signal import ChangeContext
from kgcore.storage.manifest import FinalEntry, ModelEntry
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.training import recipes
from kgcore.workspace.following import carried_over, extended, folded_in

# Up to this share of new entities, each is placed by its facts before all train on. More need the longer training.
FOLDED_IN = 0.05
MOST_UNLEARNED = 1000


@dataclass(frozen=True, eq=False)
class FinalBuilder:
    store: Store
    artifacts: StoredArtifacts
    entry: ModelEntry
    progress: Progress

    def follow(self, reranker: Reranker, graph: Graph, *, recount: bool) -> FinalEntry:
        """From a view's reranker to that of `graph`, which has all its facts in train."""
        if reranker.absent:
            raise UserError(f"The signal {min(reranker.absent)!r} is not installed, so it cannot follow the facts.")
        difference = Difference(reranker.base.graph, graph)
        context = ChangeContext(difference, self.artifacts, recount=recount, progress=self.progress)
        embeddings = self._embeddings(extended(reranker, context), difference)
        vectors, embeddings = saved_vectors(self.store, embeddings, bool(self.entry.compact))
        signals = carried_over(reranker, embeddings, context).signals
        return FinalEntry(vectors=vectors, signals=saved_signals(self.store, signals, {}))

    def _embeddings(self, start: Embeddings, difference: Difference) -> Embeddings:
        """The base trains on, for longer the more has changed. Vectors that were trained elsewhere stay as they are."""
        training = self.entry.training
        if training is None and self.entry.scores is None and len(difference.new_relations):
            raise UserError("A model that was trained elsewhere cannot learn a new relation here. Bring it again.")
        new_entities = len(difference.new_entities) / len(difference.after.entities)
        if training is None or new_entities <= FOLDED_IN:
            # Training on never unlearns a fact, so the ends of removed ones are fitted anew.
            start = folded_in(start, self.entry, difference, difference.removed[:MOST_UNLEARNED])
        if training is None or not difference.share:
            return start
        new_relations = len(difference.new_relations) / len(difference.after.relations)
        settings = recipes.continued(training, self.entry.checks, difference.share, max(new_entities, new_relations))
        run = partial(trained, self.artifacts, seed=self.entry.seed, device=start.device, progress=self.progress)
        return run(difference.after, self.entry.function, settings, start=start)[0]
