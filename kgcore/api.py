"""The Python API: names in, DataFrames out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kgcore.analysis import asking, exports, reports
from kgcore.building import imported, stages
from kgcore.building.plan import Request
from kgcore.data import audit
from kgcore.data import load as loading
from kgcore.data.export import read_queries
from kgcore.data.graph import Graph, Split
from kgcore.data.load import Source
from kgcore.data.lookup import Name, resolve
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.progress import Progress, silent
from kgcore.rerank.weights import Weights
from kgcore.storage.notes import Decision
from kgcore.workspace.workspace import Workspace


class Lab:
    """An open workspace.

    Methods that take `**choices` accept `model`, `preset`, `weights` (such as `{"mu": 0.5}`), and `types` or
    `candidates` to restrict the answers.
    """

    def __init__(self, workspace: Workspace, model: str | None = None) -> None:
        self.workspace, self.graph, self._model = workspace, workspace.graph, model

    def __repr__(self) -> str:
        return f"Lab({str(self.workspace.store.folder)!r})\n{self.graph!r}\n{self.models.to_string(index=False)}"

    @property
    def models(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": name, "function": entry.function, "recipe": entry.recipe, "signals": ", ".join(entry.signals)}
            for name, entry in self.workspace.manifest.models.items()
        )

    def _config(self, choices: dict[str, Any]) -> asking.RankingConfig:
        return asking.RankingConfig.of(self.workspace, choices.pop("model", self._model), **choices)

    def predict(
        self, *, relation: Name, head: Name | None = None, tail: Name | None = None, top: int = 10, **choices: Any
    ) -> pd.DataFrame:
        """The best answers that are not training facts. Give `head` to predict tails, or `tail` to predict heads."""
        found = exports.predictions(self._config(choices), [asking.query(self.graph, head, relation, tail)], top)
        return found.drop(columns=exports.QUERY_COLUMNS)

    def predict_many(self, queries: str | Path | pd.DataFrame, top: int = 10, **choices: Any) -> pd.DataFrame:
        """For a file or a DataFrame with columns head, relation and tail, one of the two ends missing or "?"."""
        return exports.predictions(self._config(choices), read_queries(queries, self.graph), top)

    def evaluate(self, split: Split = "test", by: str | None = None, **choices: Any) -> pd.DataFrame:
        """Filtered metrics of each variant, or with `by` MRR by "relation", "direction", "relation kind" or
        "answer frequency".
        """
        config = self._config(choices)
        results = config.model.results(split, config.weights, config.allowed)
        return reports.breakdown(self.graph, results, by) if by else reports.variants(results).set_index("variant")

    def explain(self, head: Name, relation: Name, tail: Name, asked: str = "tail", **choices: Any) -> pd.DataFrame:
        """The parts of one triple's score as the `asked` end, then graph evidence's reasons. `attrs` has its ranks."""
        if asked not in ("head", "tail"):
            raise UserError(f"The end that is asked for is head or tail, not {asked!r}.")
        ends = (head, None) if asked == "tail" else (None, tail)
        entity, directed = asking.query(self.graph, ends[0], relation, ends[1])
        config, position = self._config(choices), resolve(self.graph.entities, tail if asked == "tail" else head)
        prediction = config.predict(entity, directed, position)
        found = prediction.candidate(position)
        explained = config.model.reranker.explain(prediction.scored, position)
        rows = [{"part": "base", "score": found.base_score, "detail": config.model.function.title}]
        for name, explanation in explained.items():
            detail = " // ".join([explanation.summary, *explanation.quote])
            rows.append({"part": name, "score": found.contributions[name], "detail": detail})
        for explanation in explained.values():
            rows += [{"part": f"reason: {reason.kind}", "detail": reason.text} for reason in explanation.reasons]
        table = pd.DataFrame(rows)
        table.attrs = {
            "rank": found.rank,
            "base_rank": found.base_rank,
            "status": found.status,
            "standing": found.standing(),
        }
        return table

    def discover(
        self,
        entity: Name | None = None,
        relation: Name | None = None,
        top: int = 20,
        searched: int = asking.SEARCHED,
        **choices: Any,
    ) -> pd.DataFrame:
        """The most likely facts that are in no split: of an entity, a relation, or the whole graph."""
        config = self._config(choices)
        found = config.discover(*asking.scope(self.graph, entity, relation), searched)[0]
        return exports.suggestions(self.workspace, config, found[:top])

    def review(self, head: Name, relation: Name, tail: Name, decision: str | None) -> None:
        """Record a fact as "accepted" or "rejected", or with None take the decision back."""
        if decision not in ("accepted", "rejected", None):
            raise UserError(f'A decision is "accepted", "rejected" or None, not {decision!r}.')
        ends = [self.graph.entities.ids[resolve(self.graph.entities, end)] for end in (head, tail)]
        relation = self.graph.relations.ids[resolve(self.graph.relations, relation, "relation")]
        self.workspace.reviews.decide((ends[0], relation, ends[1]), cast(Decision | None, decision))

    def save_preset(self, name: str, weights: Mapping[str, float], overwrite: bool = False) -> None:
        """The tuned weights, with these on top."""
        edits = Weights.read({"shared": dict(weights)})
        self.workspace.presets.save(name, self.workspace.model(self._model).tuned.edited(edits), overwrite)

    def table(self, what: str, model: str | None = None) -> pd.DataFrame:
        """One of "embeddings", "relation-embeddings", "map", "ranks" (test's) and "reviews"."""
        return exports.table(self.workspace, what, model or self._model)


def load(source: Source, **options: Any) -> Graph:
    """A graph from "demo", a benchmark's name, files or a DataFrame. The options are those of `ImportOptions`."""
    return loading.load(source, ImportOptions.checked(**options))


def inspect(source: Source, **options: Any) -> pd.DataFrame:
    """The audit's findings. `attrs` holds the counts and notes."""
    about = audit.inspect(source, ImportOptions.checked(**options)).to_dict()
    table = pd.DataFrame(about.pop("findings"))
    table.attrs.update(about.items())
    return table


def open(workspace: str | Path, model: str | None = None) -> Lab:
    """A workspace's folder, or "demo"."""
    return Lab(Workspace(workspace), model)


def build(
    source: "Graph | Source",
    out: str | Path,
    model: str | None = None,
    recipe: str | None = None,
    signals: Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Lab:
    """Train, rerank, tune and save.

    Further options: `seed`, `name`, `settings`, `sample`, `map`, `device`, `overwrite`.
    """
    graph = source if isinstance(source, Graph) else load(source)
    return open(
        Path(out), stages.build(graph, out, Request(model, recipe=recipe, signals=signals, **options), progress)
    )


def bring(
    graph: Graph,
    out: str | Path,
    model: str,
    entities: ArrayLike,
    entity_ids: Iterable[str],
    relations: ArrayLike,
    relation_ids: Iterable[str],
    inverse_relations: ArrayLike | None = None,
    **options: Any,
) -> Lab:
    """Rerank vectors that were trained elsewhere. `graph` must be split as it was for that training."""
    inverse = None if inverse_relations is None else np.asarray(inverse_relations)
    vectors = imported.Vectors(
        np.asarray(entities), list(entity_ids), np.asarray(relations), list(relation_ids), inverse
    )
    graph, embeddings = imported.aligned(graph, model, vectors)
    return open(Path(out), stages.build(graph, out, Request(model, **options), brought=embeddings))


def bring_pykeen(
    result: Any,
    out: str | Path,
    validation: Any = None,
    testing: Any = None,
    entities: pd.DataFrame | None = None,
    **options: Any,
) -> Lab:
    """Rerank a PyKEEN pipeline's result. `validation` and `testing` are its triples factories; `entities` adds text."""
    graph, model, vectors = imported.from_pykeen(result, validation, testing, entities)
    parts = vectors.entities, vectors.entity_ids, vectors.relations, vectors.relation_ids, vectors.inverse_relations
    return bring(graph, out, model, *parts, **options)
