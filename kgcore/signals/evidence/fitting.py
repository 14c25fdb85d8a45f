"""Building graph evidence: rules and text vectors from train, then the ranker from validation queries."""

import numpy as np

from kgcore.data.graph import among
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import QueryBatch, query_batches
from kgcore.metrics.summary import fold_of, query_ids, sample_queries
from kgcore.progress import Step
from kgcore.signals.evidence import SLACK, Evidence, EvidenceSettings, paths, sentences, training
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.features import Features
from kgcore.signals.evidence.mentions import find_mentions
from kgcore.signals.scores import NO_ENTITIES, Query
from kgcore.signals.shortlist import admit
from kgcore.signals.signal import Arrays, FitContext, SignalState, Unavailable
from kgcore.threads import in_threads

# The share of shortlisted candidates whose residual may fall below zero and be cut off.
CUT_OFF = 0.002


def fit_evidence(context: FitContext, settings: EvidenceSettings) -> Evidence:
    graph = context.base.graph
    rows = sample_queries(graph.answerable_rows("valid"), settings.queries)
    arrays = {"queries": NO_ENTITIES}
    evidence = Evidence(context.base, settings, SignalState(arrays, _shared(context, settings)), context.artifacts)
    gathered = _gather(evidence, rows, context)
    examples = _examples(gathered, settings)
    arrays |= training.fit(
        examples,
        graph.directed_count,
        settings,
        context.seed,
        context.progress,
    )
    residuals = [
        evidence.log_probability(query.entity, query.relation, found.values) - found.base_log_probability
        for query, found in gathered[:: 1 + len(gathered) // 2000]
    ]
    arrays["lift"] = np.array([-np.quantile(np.concatenate(residuals), CUT_OFF)], np.float32)
    for query, found in gathered:
        evidence.keep(query.entity, query.relation, found.order, evidence.values(query.entity, query.relation, found))
    return evidence


def _shared(context: FitContext, settings: EvidenceSettings) -> dict[str, str]:
    """The parts that do not depend on the base model."""
    graph, progress = context.base.graph, context.progress
    with_text = settings.text and graph.has_text

    def rules(key: str) -> Arrays:
        progress(Step("Counting path rules"))
        mentions = find_mentions(graph) if with_text else np.empty((0, 3), np.int32)
        adjacency = build_adjacency(graph, mentions)
        return paths.mine(context.base, adjacency, settings.steps, settings.walks, settings.linked, progress) | {
            "mentions": mentions
        }

    def head(key: str) -> Arrays:
        vectors = (context.artifacts.get(shared["text"]) or {})["vectors"].astype(np.float32)
        return sentences.fit_head(graph, vectors, settings.retrieval_rows, context.seed, context.device, progress)

    shared = {"rules": context.shared("rules", [settings.steps, settings.walks, settings.linked, with_text], rules)}
    if with_text:
        try:
            shared["text"] = context.shared(
                "sentences",
                settings.encoder,
                lambda key: sentences.encode(graph, settings.encoder, context.device, progress),
            )
            shared["head"] = context.shared(
                "retrieval", [settings.encoder, settings.retrieval_rows, context.seed], head
            )
        except Unavailable as error:
            context.lacking.append(
                f"Graph evidence was built without sentence vectors. {error} Then build with --overwrite."
            )
    return shared


def _gather(evidence: Evidence, rows: np.ndarray, context: FitContext) -> list[tuple[Query, Features]]:
    base, known = context.base, FilterIndex.up_to(context.base.graph, "valid")

    def one_batch(batch: QueryBatch) -> list[tuple[Query, Features]]:
        queries = Query.of_batch(batch, rows, known)
        scores = base.scores(batch.entities, batch.relations)
        return list(
            zip(queries, evidence.extractor.extract(queries, list(scores), evidence.settings.k + SLACK), strict=True)
        )

    gathered: list[tuple[Query, Features]] = []
    batches = list(query_batches(rows, known.stride))
    for done, part in enumerate(in_threads(one_batch, batches), 1):
        gathered += part
        context.progress(Step("Gathering evidence", done, len(batches)))
    return gathered


def _examples(gathered: list[tuple[Query, Features]], settings: EvidenceSettings) -> training.Examples:
    slots, random = (
        training.ANSWERS + min(settings.k, max(len(found.order) for _, found in gathered)),
        np.random.default_rng(0),
    )
    features = np.zeros((len(gathered), slots, gathered[0][1].values.shape[1]), np.float16)
    used, queries = np.zeros((len(gathered), slots), np.float32), list[tuple[int, int]]()
    for query, found in gathered:
        inside = admit(found.order, query, settings.k).positions
        right = among(found.order[inside], query.targets)
        if right.any() and not right.all():
            answers, rivals, row = random.permutation(inside[right])[: training.ANSWERS], inside[~right], len(queries)
            filled = np.r_[: len(answers), training.ANSWERS : training.ANSWERS + len(rivals)]
            features[row, filled] = found.values[np.concatenate([answers, rivals])].clip(-6e4, 6e4)
            used[row, filled] = 1
            used[row, : len(answers)] = right.sum() / len(answers)
            queries.append((query.entity, query.relation))
    asked = np.array(queries, np.int64).reshape(-1, 2)
    return training.Examples(
        features[: len(asked)], used[: len(asked)], asked[:, 1], fold_of(query_ids(asked), settings.folds)
    )
