"""Building graph evidence: rules and text vectors from train, then the ranker from validation queries."""

import numpy as np

from kgcore.data.graph import Ints, Split
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import QueryBatch, query_batches
from kgcore.metrics.summary import sample_queries
from kgcore.progress import Progress, Step
from kgcore.signals.evidence import SLACK, Evidence, EvidenceSettings, paths, sentences, training
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.examples import Examples
from kgcore.signals.evidence.features import Features
from kgcore.signals.evidence.head import fit_head
from kgcore.signals.evidence.mentions import find_mentions
from kgcore.signals.evidence.prior import read_prior
from kgcore.signals.scores import NO_ENTITIES, Query
from kgcore.signals.signal import Arrays, FitContext, SignalState, Unavailable
from kgcore.threads import in_threads

# The share of shortlisted candidates whose residual may fall below zero and be cut off.
CUT_OFF = 0.002
# How many shortlists set that level, at least and at most.
FEWEST_LEVELLED = 200
MOST_LEVELLED = 2000


def fit_evidence(context: FitContext, settings: EvidenceSettings) -> Evidence:
    graph = context.base.graph
    prior = read_prior(settings.prior)
    evidence = without_ranker(context, settings)
    rows = sample_queries(context.base.to_learn_from(graph.answerable_rows("valid")), settings.queries)
    validation = shortlists(evidence, rows, "valid", context.progress)
    # These have no answer to learn from, but show the features' range where validation is small or empty.
    rows = sample_queries(context.base.usual_queries(), max(0, FEWEST_LEVELLED - len(validation)))
    every = validation + shortlists(evidence, rows, "train", context.progress)

    arrays = evidence.state.arrays
    examples = Examples.of(every, settings.k)
    arrays |= training.fit(
        prior, examples, relations=graph.directed_count, settings=settings, seed=context.seed, progress=context.progress
    )
    residuals = [evidence.residuals(query, found) for query, found in every[:: 1 + len(every) // MOST_LEVELLED]]
    lowest = np.quantile(np.concatenate([[0], *residuals]), CUT_OFF)
    arrays["lift"] = np.array([-lowest], np.float32)
    for query, found in validation:
        evidence.keep(query, found.order, evidence.values(query, found))
    return evidence


def without_ranker(context: FitContext, settings: EvidenceSettings) -> Evidence:
    """With all that its features need. None of it depends on the base model, so a workspace's models share it."""
    graph = context.base.graph

    def encode(key: str) -> Arrays:
        return sentences.encode(graph, settings.encoder, settings.dimensions, context.device, context.progress)

    def trained_head(key: str) -> Arrays:
        return fit_head(
            graph,
            (context.artifacts.get(shared["text"]) or {})["vectors"].astype(np.float32),
            rows=settings.retrieval_rows_on(graph),
            with_messages=settings.messages,
            seed=context.seed,
            device=context.device,
            progress=context.progress,
        )

    shared = {"rules": mined_rules(context, settings)}
    if settings.text and graph.has_text:
        try:
            shared["text"] = context.shared("sentences", [settings.encoder, settings.dimensions], encode)
        except Unavailable as error:
            context.lacking.append(f"Graph evidence lacks its sentence vectors. {error}")
        else:
            depends_on = [shared["text"], settings.retrieval_rows, settings.messages, context.seed]
            shared["head"] = context.shared("retrieval", depends_on, trained_head)
    return Evidence(context.base, settings, SignalState({"queries": NO_ENTITIES}, shared), context.artifacts)


def mined_rules(context: FitContext, settings: EvidenceSettings) -> str:
    """The key of the path rules and the text links."""
    graph = context.base.graph
    with_text = settings.text and graph.has_text

    def mine(key: str) -> Arrays:
        context.progress(Step("Counting path rules"))
        mentions = find_mentions(graph) if with_text else np.empty((0, 3), np.int32)
        adjacency = build_adjacency(graph, mentions)
        rules = paths.mine(context.base, adjacency, settings.steps, settings.walks, settings.linked, context.progress)
        return rules | {"mentions": mentions}

    depends_on = [graph.train_fingerprint, settings.steps, settings.walks, settings.linked, with_text]
    return context.shared("rules", depends_on, mine)


def shortlists(evidence: Evidence, rows: Ints, last: Split, progress: Progress) -> list[tuple[Query, Features]]:
    """Of the rows' distinct queries, filtered by the splits up to `last`."""
    base = evidence.base
    known = FilterIndex.up_to(base.graph, last)

    def one_batch(batch: QueryBatch) -> list[tuple[Query, Features]]:
        queries = Query.of_batch(batch, rows, known)
        scores = base.scores(batch.entities, batch.relations)
        found = evidence.extractor.extract(queries, list(scores), evidence.settings.k + SLACK)
        return list(zip(queries, found, strict=True))

    gathered: list[tuple[Query, Features]] = []
    batches = list(query_batches(rows, known.stride))
    for done, part in enumerate(in_threads(one_batch, batches), 1):
        gathered += part
        progress(Step("Gathering evidence", done, len(batches)))
    return gathered
