"""A workspace as one HTML file that needs no server and no network."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from kgcore.analysis import exports, reports
from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.comparison import SPLIT_NAMES, TUNED_ON, Comparison
from kgcore.analysis.examples import examples
from kgcore.analysis.systems import System, system, title_of
from kgcore.data import audit
from kgcore.data.export import read_queries
from kgcore.display import plots, provenance
from kgcore.display.bundle import WEB
from kgcore.display.html import rendered
from kgcore.display.standalone import script, standalone_board
from kgcore.display.text import query_title
from kgcore.errors import UserError
from kgcore.files import user_path, write_whole
from kgcore.progress import Progress, Step, silent
from kgcore.rerank.methods import BASE, EVERYTHING, RERANKED
from kgcore.rerank.weights import ZERO, Weights
from kgcore.storage.manifest import BORROWED
from kgcore.storage.places import spelled
from kgcore.workspace.model import Results
from kgcore.workspace.workspace import Workspace

# A board weighs up to a quarter of a megabyte.
MOST_QUERIES = 50
DISAGREEMENTS = 15
# By kind of example: how many are shown, and their caption.
EXAMPLES = {
    "fixed": (2, "Chosen because the tuned reranking fixes it."),
    "broke": (1, "Chosen because the tuned reranking breaks it."),
    "random": (2, "Chosen for being easy to read."),
}
BOARDS = 4
NOT_MEASURED = "The graph holds no facts out, so nothing was measured and the weights are not tuned."


@dataclass(frozen=True)
class ReportOptions:
    against: str | None = None
    """The system to compare with. By default the model's own base, if anything reranks it."""
    split: str | None = None
    """By default test, else valid, else there are no metrics."""
    top: int = 10
    title: str | None = None
    preset: str | None = None
    """The one that the weights started from."""


@dataclass(frozen=True)
class ChosenQuery:
    """Of the answering view's graph."""

    entity: int
    relation: int
    answer: int | None = None
    caption: str = ""


def _measuring_caveats(results: Results) -> list[str]:
    found = [TUNED_ON] if results.split == "valid" else []
    if len(results.rows) < results.of:
        found.append(f"The figures are of {len(results.rows):,} of the split's {results.of:,} queries.")
    if any(label.endswith(BORROWED) for label in results.ranks):
        found.append(reports.SHARED_SHORTLIST)
    return found


@dataclass(frozen=True, eq=False)
class Report:
    workspace: Workspace
    config: RankingConfig
    options: ReportOptions
    results: Results | None
    """Of `config`. None where the graph holds nothing out."""
    queries: Sequence[ChosenQuery] = ()
    """With none, it shows examples."""

    @cached_property
    def name(self) -> str:
        """The workspace's, without the folders above it, which a reader has no use for."""
        return self.workspace.store.folder.resolve().name

    @cached_property
    def _unedited(self) -> Weights:
        return self.workspace.weights(self.config.model, self.options.preset)

    @cached_property
    def _weights_label(self) -> str:
        edited = "" if self.config.weights == self._unedited else "edited weights"
        return ", ".join(filter(None, [self.options.preset, edited]))

    @cached_property
    def subject(self) -> System:
        return System.of(self.config.model, self.config.weights, self._weights_label)

    def _examples(self) -> list[ChosenQuery]:
        model = self.config.model
        chosen: dict[tuple[int, int], ChosenQuery] = {}
        for kind, (count, caption) in EXAMPLES.items():
            wanted = min(BOARDS, len(chosen) + count)
            rows = examples(model, kind)
            for entity, relation, answer in rows[model.reranker.base.covers(rows)].tolist():
                if len(chosen) == wanted:
                    break
                asked = self.config.graph.directed_relation(
                    model.graph.undirected(relation), model.graph.side(relation)
                )
                chosen.setdefault((entity, asked), ChosenQuery(entity, asked, answer, caption))
        return list(chosen.values())

    def _boards(self, progress: Progress) -> list[dict[str, Any]]:
        queries = self.queries or self._examples()
        boards: list[dict[str, Any]] = []
        for query in queries:
            progress(Step("Explaining predictions", len(boards), len(queries)))
            boards.append(self._board(query))
        return boards

    def _board(self, query: ChosenQuery) -> dict[str, Any]:
        """A query that the model cannot answer says so in its board's place."""
        try:
            board = standalone_board(self.config, query.entity, query.relation, query.answer, rows=self.options.top)
        except UserError as error:
            return {"title": query_title(self.config.graph, query.entity, query.relation), "unanswered": str(error)}
        return board | {"notes": f"{query.caption} {board['notes']}".strip()}

    def _metrics(self, results: Results) -> dict[str, Any]:
        """Other models stand beside it as they were built, unless a restriction would make that unfair."""
        graph = self.workspace.graph
        allowed = self.config.allowed
        by_title = {title_of(self.config.model, self._weights_label): results}
        for model in map(self.workspace.model, self.workspace.manifest.models):
            if allowed is None and model.name != self.config.model.name and model.has_results(results.split):
                saved = model.results(results.split)
                ranks = {label: saved.ranks[label] for label in (BASE, RERANKED)}
                by_title[model.title] = Results(saved.split, saved.rows, ranks, saved.of)
        baselines = reports.with_baselines(graph, results, None if allowed is None else allowed[: len(graph.entities)])
        table = reports.models(by_title, baselines)
        return {
            "split": SPLIT_NAMES[results.split],
            "rows": table.to_dict("records"),
            "bars": plots.interval_bars(table, "mrr"),
        }

    def _comparison(self, results: Results, progress: Progress) -> dict[str, Any] | None:
        if self.options.against is not None:
            other = system(self.workspace, self.options.against, self.config.model)
            ranked = other.ranks(results.split, self.config.allowed, progress)
        elif self.config.weights.signals():
            other = System.of(self.config.model.whole, ZERO, BASE)
            ranked = results.rows, results.ranks[BASE]
        else:
            return None
        both = [ranked, (results.rows, results.ranks[RERANKED])]
        found = Comparison.paired(other, self.subject, both, split=results.split)
        return {
            "found": found,
            "scatter": plots.rank_scatter(found),
            "groups": {by: found.by(by) for by in reports.BREAKDOWNS},
            "disagreements": reports.without_ids(found.queries(found.disagreeing()[:DISAGREEMENTS])),
        }

    def _caveats(self) -> list[str]:
        """Those that hold for this workspace alone. The other models' figures stand in the report, so theirs count."""
        model = self.config.model
        results = self.results
        found = [*model.warnings, *model.entry.notes, self.workspace.moved]
        others = [self.workspace.model(name) for name in self.workspace.manifest.models if name != model.name]
        found += [
            f"Of {other.title}: {warning}" for other in others for warning in other.warnings if warning not in found
        ]
        found += [NOT_MEASURED] if results is None else _measuring_caveats(results)
        if self.config.weights != model.tuned:
            found.append("These are not the tuned weights. If they were picked by their test figures, those read high.")
        if self.config.allowed is not None:
            found.append(f"Only {self.config.allowed.sum():,} candidates were allowed, which raises every figure.")
        if (graph := model.graph).target is not None:
            found.append(f"Only the target relation is measured: {graph.relations.names[graph.target]}.")
        if graph.cold_start:
            found.append(f"Each measured query is of a {graph.cold_start} that has no such fact in train.")
        folder = re.compile(rf"(?<= ){re.escape(spelled(self.workspace.store.folder))}(?= |$)")
        return [folder.sub(lambda match: spelled(Path(self.name)), caveat) for caveat in found if caveat]

    def _command(self) -> str:
        config = self.config
        options = self.options
        edits = {key: value for key, value in config.weights.shared.items() if value != self._unedited.shared.get(key)}
        weights: list[tuple[str, object]] = [("preset", options.preset)]
        weights += [("weight", f"{key}={value:g}") for key, value in edits.items()]
        if self._unedited.edited(Weights(shared=edits)) != config.weights:
            weights = [("preset", "THE-WEIGHTS-BELOW")]
        given: list[tuple[str, object]] = [
            ("out", "report.html"),
            ("model", config.model.name),
            ("method", None if config.model.method_name == EVERYTHING else config.model.method_name),
            *weights,
            ("candidates", None if config.allowed is None else "CANDIDATES.txt"),
            ("queries", "QUERIES.csv" if self.queries else None),
            ("against", options.against),
            ("split", self.results and self.results.split),
            ("top", options.top),
            ("title", options.title),
        ]
        return provenance.command_line(["report", self.name], given)

    def html(self, progress: Progress = silent) -> bytes:
        results = self.results
        model = self.config.model
        comparison = results and self._comparison(results, progress)
        progress(Step("Measuring the baselines"))
        metrics = results and self._metrics(results)
        page = rendered(
            "report.html",
            title=self.options.title or model.graph.name,
            subject=self.subject.title,
            today=date.today().isoformat(),
            graph=audit.of_graph(model.graph).to_dict(),
            fingerprint=model.graph.fingerprint,
            changes=exports.change_log(self.workspace),
            metrics=metrics,
            comparison=comparison,
            boards=self._boards(progress),
            reviews=reports.without_ids(exports.reviews(self.workspace)),
            caveats=self._caveats(),
            report_command=self._command(),
            build_command=provenance.build_command(model, self.name),
            weights=self.config.weights.model_dump_json(indent=1),
            built_with=model.entry.libraries,
            written_with=provenance.versions(),
            style=(WEB / "report.css").read_text("utf-8"),
            script=script(),
            script_hash=base64.b64encode(hashlib.sha256(script().encode()).digest()).decode(),
        )
        return page.encode("utf-8", "backslashreplace")


def write_report(
    workspace: Workspace,
    config: RankingConfig,
    path: str | Path,
    options: ReportOptions,
    queries: str | Path | pd.DataFrame | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    path = user_path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is a web page. End {path.name} in .html.")
    if config.what_if is not None:
        raise UserError("A report is of the workspace as it is saved. Add the assumed facts to it, or leave them out.")
    asked = [] if queries is None else list(dict.fromkeys(read_queries(queries, config.graph)))
    if len(asked) > MOST_QUERIES:
        raise UserError(
            f"A report holds at most {MOST_QUERIES} queries, and these are {len(asked):,}. Choose some, or write all "
            "the answers to a table with: kgcore predict --queries"
        )
    split = options.split or next(filter(config.model.has_results, ("test", "valid")), None)
    if split is None and options.against is not None:
        raise UserError("The graph holds no facts out, so there is nothing to compare on. Leave out --against.")
    results = None if split is None else config.results(split)
    report = Report(workspace, config, options, results, [ChosenQuery(*query) for query in asked])
    return write_whole(path, report.html(progress), overwrite)
