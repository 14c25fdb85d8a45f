"""An open workspace in Python: names in, DataFrames out."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from kgcore.analysis import answers, asking, discovery, exports, reports, reviewing, seeds
from kgcore.analysis.comparison import Comparison, compare_named
from kgcore.analysis.support import support
from kgcore.api.arguments import Facts, Name, Place, checked
from kgcore.building import changing
from kgcore.data.change import Change
from kgcore.data.change_reading import as_removal, read_change
from kgcore.data.export import read_queries
from kgcore.data.graph import Graph, Side
from kgcore.data.lookup import resolve
from kgcore.data.options import ImportOptions
from kgcore.data.wording import text_of
from kgcore.display.notebook import PredictionTable
from kgcore.display.report import ReportOptions, write_report
from kgcore.rerank.weights import Weights
from kgcore.storage.notes import Decision
from kgcore.workspace.workspace import Workspace


def _read_change(source: Facts, **options: Any) -> Change:
    if isinstance(source, list):
        return Change(added=tuple((text_of(head), text_of(relation), text_of(tail)) for head, relation, tail in source))
    return read_change(source, ImportOptions.checked(**options))


class Lab:
    """An open workspace.

    Methods that take `**choices` accept `model`, `method`, `preset`, `weights` (such as `{"mu": 0.5}`), and `types`
    or `candidates` to restrict the answers. `assuming` and `without` take facts, as `add` and `remove` do, for one
    question only.
    """

    def __init__(self, workspace: Workspace, model: str | None = None) -> None:
        self.workspace = workspace
        self._model = model

    @property
    def graph(self) -> Graph:
        """As it was measured. `table("facts")` has the changes since."""
        return self.workspace.graph

    def __repr__(self) -> str:
        return f"Lab({str(self.workspace.store.folder)!r})\n{self.graph!r}\n{self.models.to_string(index=False)}"

    @property
    def models(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "model": name,
                "function": entry.function if entry.scores is None else "brought scores",
                "recipe": entry.recipe,
                "signals": ", ".join(entry.signals),
                "finished": not entry.lacks(),
            }
            for name, entry in self.workspace.manifest.models.items()
        )

    @checked
    def _config(
        self,
        *,
        model: str | None = None,
        method: str | None = None,
        preset: str | None = None,
        weights: Mapping[str, float] | None = None,
        types: str | Iterable[Any] | None = None,
        candidates: str | Iterable[Any] | None = None,
        assuming: Facts = None,
        without: Facts = None,
    ) -> asking.RankingConfig:
        assumed = Change() if assuming is None else _read_change(assuming)
        assumed += Change() if without is None else as_removal(_read_change(without))
        return asking.RankingConfig.of(
            self.workspace,
            model=model or self._model,
            method=method,
            preset=preset,
            weights=weights,
            types=types,
            candidates=candidates,
            assumed=assumed,
        )

    @checked
    def predict(
        self,
        *,
        relation: Name,
        head: Name | None = None,
        tail: Name | None = None,
        top: PositiveInt = 10,
        reasons: NonNegativeInt = 0,
        **choices: Any,
    ) -> pd.DataFrame:
        """The best answers that the model was not told. Give `head` to predict tails, or `tail` to predict heads.

        The first `reasons` of them get a reason. Where probabilities are missing, `attrs` says why. A notebook shows
        the live board above the table.
        """
        config = self._config(**choices)
        query = asking.query(config.graph, head, relation, tail)
        found = answers.answer_one(config, query, top=top, reasons=reasons)
        table = exports.predictions([found]).drop(columns=exports.QUERY_COLUMNS)
        return PredictionTable.of(table, config, query)

    @checked
    def predict_many(
        self, queries: Place | pd.DataFrame, top: PositiveInt = 10, reasons: NonNegativeInt = 1, **choices: Any
    ) -> pd.DataFrame:
        """For a file or a DataFrame with columns head, relation and tail, one of the two ends missing or "?"."""
        config = self._config(**choices)
        asked = read_queries(queries, config.graph)
        return exports.predictions(answers.answer_many(config, asked, top=top, reasons=reasons))

    @checked
    def evaluate(self, split: str = "test", by: str | None = None, **choices: Any) -> pd.DataFrame:
        """Filtered metrics of each variant, or with `by` MRR by "link", "relation", "direction", "relation kind" or
        "answer frequency". For a model of several seeds, each metric also has its mean and SD over them.
        """
        config = self._config(**choices)
        results = config.results(split)
        asking.notify(filter(None, [self.workspace.drift()]))
        if by:
            return reports.breakdown(self.graph, results, by)
        return seeds.beside(reports.variants(results), config, split).set_index("variant")

    @checked
    def compare(
        self,
        a: str,
        b: str,
        *,
        split: str = "test",
        metric: str = "mrr",
        model: str | None = None,
        types: str | Iterable[Any] | None = None,
        candidates: str | Iterable[Any] | None = None,
    ) -> Comparison:
        """The paired gain of `b` over `a`. Each is a model, a method, a preset, "MODEL:NAME" or a baseline."""
        config = self._config(model=model, types=types, candidates=candidates)
        return compare_named(self.workspace, config, (a, b), split=split, metric=metric)

    @checked
    def report(
        self,
        path: Place,
        *,
        queries: Place | pd.DataFrame | None = None,
        against: str | None = None,
        split: str | None = None,
        top: PositiveInt = 10,
        title: str | None = None,
        overwrite: bool = False,
        **choices: Any,
    ) -> Path:
        """Write one HTML file that opens offline. `queries`, as for `predict_many`, replace its held-out examples."""
        options = ReportOptions(against=against, split=split, top=top, title=title, preset=choices.get("preset"))
        return write_report(self.workspace, self._config(**choices), path, options, queries, overwrite=overwrite)

    @checked
    def explain(self, head: Name, relation: Name, tail: Name, asked: Side = "tail", **choices: Any) -> pd.DataFrame:
        """The parts of one triple's score as the `asked` end, then the signals' reasons. `attrs` has its ranks."""
        config = self._config(**choices)
        query, candidate = asking.triple_query(config.graph, (head, relation, tail), asked)
        standing, parts = answers.explain(config, *query, candidate)
        table = pd.DataFrame(parts)
        table.attrs.update(standing.items())
        return table

    @checked
    def rests_on(self, head: Name, relation: Name, tail: Name, asked: Side = "tail", **choices: Any) -> pd.DataFrame:
        """A few facts without which the `asked` end loses first place. `attrs` says what removing them did."""
        config = self._config(**choices)
        found = support(config, *asking.triple_query(config.graph, (head, relation, tail), asked))
        table = exports.named_facts(config.graph, found.facts)
        table.attrs.update(enough=found.enough, rank=found.rank, first=found.first, standing=str(found))
        return table

    @checked
    def add(self, source: Facts, sync: bool = False, dry_run: bool = False, **options: Any) -> str:
        """Put facts and text into the final view, and say what changed. With `sync`, facts that it lacks go."""
        return self._change(_read_change(source, **options), changing.Options(sync=sync, dry_run=dry_run))

    def add_accepted(self) -> str:
        """Add the suggestions that were reviewed as accepted."""
        return self._change(self.workspace.accepted(), changing.Options())

    @checked
    def remove(self, source: Facts, dry_run: bool = False, **options: Any) -> str:
        return self._change(as_removal(_read_change(source, **options)), changing.Options(dry_run=dry_run))

    def undo(self) -> str:
        """Undo the latest change, and say what it was."""
        undone = changing.undo(self.workspace.store.folder)
        self.workspace = Workspace(self.workspace.store.folder)
        return undone.summary

    def _change(self, change: Change, options: changing.Options) -> str:
        preview = changing.change(self.workspace.store.folder, change, options)
        self.workspace = Workspace(self.workspace.store.folder)
        return " ".join(preview.lines())

    @checked
    def discover(
        self,
        entity: Name | None = None,
        relation: Name | None = None,
        top: PositiveInt = 20,
        searched: PositiveInt = discovery.SEARCHED,
        unanswered: bool = False,
        **choices: Any,
    ) -> pd.DataFrame:
        """The most likely facts that are in no split: of an entity, a relation, or the whole graph."""
        config = self._config(**choices)
        scope = asking.scope(config.graph, entity, relation)
        rejected = self.workspace.rejected()
        found = discovery.discover(
            config, *scope, count=top, searched=searched, unanswered=unanswered, rejected=rejected
        )
        table = exports.suggestions(self.workspace, config, found.suggestions)
        table.attrs["remarks"] = list(found.remarks)
        return table

    @checked
    def review(
        self, head: Name, relation: Name, tail: Name, decision: Decision | None, note: str | None = None
    ) -> None:
        """Record a fact as "accepted" or "rejected", or with None take that back. A `note` replaces its earlier one."""
        entities = self.workspace.current.entities
        relations = self.workspace.current.relations
        fact = (
            entities.ids[resolve(entities, head)],
            relations.ids[resolve(relations, relation, "relation")],
            entities.ids[resolve(entities, tail)],
        )
        self.workspace.reviews.decide(fact, decision, note)

    @checked
    def import_reviews(self, source: Place | pd.DataFrame, encoding: str | None = None) -> str:
        """Keep the decisions and notes of a table such as `discover` gives, and say how many there were."""
        return reviewing.import_reviews(self.workspace, source, encoding)

    @checked
    def save_preset(self, name: str, weights: Mapping[str, float], overwrite: bool = False) -> None:
        """The tuned weights, with these on top."""
        edits = Weights.read({"shared": dict(weights)})
        self.workspace.presets.save(name, self.workspace.model(self._model).tuned.edited(edits), overwrite)

    @checked
    def table(self, what: str, model: str | None = None) -> pd.DataFrame:
        """One of "embeddings", "relation-embeddings", "map", "ranks" (test's), "facts", "queries", "entities",
        "changes" and "reviews".
        """
        return exports.table(self.workspace, what, model or self._model)
