"""A query's answers as records: what the command line prints, and the rows of the Python API's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kgcore.analysis.asking import RankingConfig, notify
from kgcore.analysis.seed_ranks import ranks_by_seed
from kgcore.data.graph import Ints
from kgcore.errors import UserError
from kgcore.rerank.weights import Weights
from kgcore.signals.scores import Query, QueryScores
from kgcore.workspace.view import View

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Answers:
    view: View
    asked: Query
    weights: dict[str, float]
    candidates: list[Record]
    """Best first."""
    answer: Record | None
    """The one that was asked about, wherever it stands."""
    missing: dict[str, str]
    why_no_probability: str

    @property
    def query(self) -> tuple[int, int]:
        """The entity and the directed relation."""
        return self.asked.entity, self.asked.relation

    def remarks(self) -> list[str]:
        return [f"This ranking goes without the {name} signal. {why}" for name, why in self.missing.items()]

    def rows(self) -> list[Record]:
        """Flat, each with its query. The answer that was asked about comes last, if it is not among them."""
        graph = self.view.graph
        entity, relation = self.query
        about = {
            "query entity": graph.entities.names[entity],
            "query id": graph.entities.ids[entity],
            "relation": graph.relations.ids[graph.undirected(relation)],
            "asked": graph.side(relation),
        }
        records = self.candidates + [self.answer] * (self.answer not in [None, *self.candidates])
        return [about | flat(record) | {"view": self.view.view_name} for record in records if record]


def flat(record: Record) -> Record:
    """With a column for each signal in place of `contributions`, and the seeds' ranks as one text."""
    columns: Record = {}
    for key, value in record.items():
        columns |= value if key == "contributions" else {key: value}
    if "seed_ranks" in columns:
        columns["seed_ranks"] = ", ".join(map(str, columns["seed_ranks"]))
    return columns


def answer_one(
    config: RankingConfig, query: tuple[int, int], *, top: int, answer: int | None = None, reasons: int = 0
) -> Answers:
    """The first `reasons` candidates get their strongest reason."""
    view, scored = config.score(*query, answer, only=_needed(config, reasons))
    found = _answers(view, scored, config.weights, top=top, reasons=reasons)
    _add_seeds(config, view, [found])
    notify(found.remarks())
    return found


def answer_many(config: RankingConfig, queries: Sequence[tuple[int, int]], *, top: int, reasons: int) -> list[Answers]:
    """In the order given. All are scored in batches. One that the model does not cover gets no answers."""
    view = config.view

    def one(scored: QueryScores, rows: Ints) -> Answers:
        return _answers(view, scored, config.weights, top=top, reasons=reasons)

    asked = np.array(queries, np.int64).reshape(-1, 2)
    covered = view.reranker.base.covers(asked)
    if not covered.all():
        first = int(covered.argmin()) + 1
        said = f"This model's scores do not cover {int((~covered).sum()):,} of the {len(asked):,} queries"
        if not covered.any():
            raise UserError(f"{said}. Ask another model, or bring scores for them.")
        notify([f"{said}, so those get no answers. The first is query {first:,}."])
    only = _needed(config, reasons)
    found = view.reranker.each(one, asked[covered], "train", only=only, allowed=config.allowed, partial=True)
    by_query = {answers.query: answers for answers in found}
    _add_seeds(config, view, list(by_query.values()))
    notify(dict.fromkeys(remark for answers in by_query.values() for remark in answers.remarks()))
    return [by_query[query] for query in queries if query in by_query]


def _add_seeds(config: RankingConfig, view: View, found: Sequence[Answers]) -> None:
    """To each record, its rank under each of the model's seeds."""
    position = view.graph.entities.position
    records = [[*answers.candidates, *filter(None, [answers.answer])] for answers in found]
    candidates = [np.array([position[record["id"]] for record in own], np.int64) for own in records]
    asked = [answers.asked for answers in found]
    for own, ranks in zip(records, ranks_by_seed(config.model, view, config.weights, asked, candidates), strict=False):
        for record, column in zip(own, ranks.T, strict=True):
            record["rank_mean"] = float(column.mean())
            record["rank_sd"] = float(column.std(ddof=1))
            record["seed_ranks"] = list(map(_whole, column.tolist()))


def _needed(config: RankingConfig, reasons: int) -> set[str]:
    """A signal that is quick to ask gives its reasons even where its weight is zero."""
    return config.weights.signals() | (config.model.quick_signals if reasons else set())


def _answers(view: View, scored: QueryScores, weights: Weights, *, top: int, reasons: int) -> Answers:
    prediction = view.predict(scored, weights)
    order = prediction.order(top)
    listed = np.concatenate([order, scored.query.targets])
    probabilities = view.probabilities(scored, weights, listed)
    signals = [name for name in view.entry.signals if name in weights.signals()]
    records = []
    for place, found in enumerate(prediction.candidates_of(listed)):
        record = {
            "rank": _whole(found.rank),
            "name": found.name,
            "id": found.id,
            "status": found.status,
            "base_rank": _whole(found.base_rank),
            "probability": probabilities.by_entity.get(found.entity),
            "score": found.score,
            "base_score": found.base_score,
            "contributions": {name: found.contributions.get(name, 0.0) for name in signals},
        }
        if reasons:
            record["reason"] = best_reason(view, scored, found.entity) if place < reasons else ""
        records.append(record)
    return Answers(
        view=view,
        asked=scored.query,
        weights=prediction.weights,
        candidates=records[: len(order)],
        answer=next(iter(records[len(order) :]), None),
        missing=scored.missing,
        why_no_probability=probabilities.why_none,
    )


def _whole(rank: float) -> float:
    """Only a tie gives half a rank."""
    return int(rank) if rank.is_integer() else rank


def best_reason(view: View, scored: QueryScores, candidate: int) -> str:
    """In a line, or "" where the embeddings alone suggest it."""
    explained = view.reranker.explain(scored, candidate, only=view.quick_signals)
    return next((reason.text for explanation in explained.values() for reason in explanation.reasons), "")


def explain(config: RankingConfig, entity: int, relation: int, candidate: int) -> tuple[Record, list[Record]]:
    """Where one candidate stands, and then the parts of its score and their reasons."""
    view, scored = config.score(entity, relation, candidate, only=_needed(config, reasons=1))
    answers = _answers(view, scored, config.weights, top=1, reasons=0)
    notify(answers.remarks())
    found = view.predict(scored, config.weights).candidate(candidate)
    explained = view.reranker.explain(scored, candidate)
    base = config.model.function.title if config.model.entry.scores is None else config.model.title
    unlisted = view.reranker.base.why_last(scored.query, candidate)
    parts = [{"part": "base", "score": found.base_score, "detail": f"{base}. {unlisted}" if unlisted else base}]
    for name, explanation in explained.items():
        detail = " // ".join([explanation.summary, *explanation.quote])
        parts.append({"part": name, "score": found.contributions[name], "detail": detail})
    for explanation in explained.values():
        parts += [
            {"part": f"reason: {reason.kind}", "score": None, "detail": reason.text} for reason in explanation.reasons
        ]
    standing = {key: (answers.answer or {})[key] for key in ("rank", "base_rank", "status", "probability")}
    return standing | {"standing": f"{found.standing()} {view.provenance}", "view": view.view_name}, parts
