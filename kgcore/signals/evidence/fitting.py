"""Building graph evidence: rules and text vectors from train, then the ranker from validation queries."""

import numpy as np

from kgcore.data.graph import among
from kgcore.metrics.filters import Known
from kgcore.metrics.ranks import QueryBatch, query_batches
from kgcore.metrics.summary import fold_of, query_ids, sample_queries
from kgcore.progress import Step
from kgcore.signals.evidence import SLACK, Evidence, EvidenceSettings, network, paths, sentences
from kgcore.signals.evidence.features import Gathered
from kgcore.signals.evidence.links import lay_out
from kgcore.signals.evidence.mentions import find_mentions
from kgcore.signals.shortlist import admit
from kgcore.signals.signal import NOBODY, Arrays, Fitted, Fitting, Question, Unavailable
from kgcore.threads import in_threads

FEWEST_QUERIES = 20
# The share of shortlisted candidates whose residual may fall below zero and be cut off.
CUT_OFF = 0.002


def fit_evidence(fitting: Fitting, settings: EvidenceSettings) -> Evidence:
    graph = fitting.base.graph
    rows = sample_queries(graph.answerable_rows("valid"), settings.queries)
    if len(np.unique(query_ids(rows))) < FEWEST_QUERIES:
        raise Unavailable(
            f"Graph evidence is left out: it needs {FEWEST_QUERIES} validation queries to learn from.", True
        )
    arrays = {"queries": NOBODY}
    evidence = Evidence(fitting.base, settings, Fitted(arrays, _shared(fitting, settings)), fitting.shelf)
    gathered = _gather(evidence, rows, fitting)
    examples = _examples(gathered, settings)
    if len(np.unique(examples.folds)) < 2:
        raise Unavailable(
            "Graph evidence is left out: its shortlists hold too few validation answers to learn from.", True
        )
    arrays |= network.fit(
        examples,
        2 * len(graph.relations),
        settings,
        fitting.seed,
        fitting.progress,
    )
    residuals = [
        evidence.log_chance(question.entity, question.relation, found.features) - found.base_chance
        for question, found in gathered[:: 1 + len(gathered) // 2000]
    ]
    arrays["lift"] = np.array([-np.quantile(np.concatenate(residuals), CUT_OFF)], np.float32)
    for question, found in gathered:
        evidence.keep(
            question.entity, question.relation, found.order, evidence.values(question.entity, question.relation, found)
        )
    return evidence


def _shared(fitting: Fitting, settings: EvidenceSettings) -> dict[str, str]:
    """The parts that do not depend on the base model."""
    graph, progress = fitting.base.graph, fitting.progress
    with_text = settings.text and graph.has_text

    def rules(key: str) -> Arrays:
        progress(Step("Counting path rules"))
        mentions = find_mentions(graph) if with_text else np.empty((0, 3), np.int32)
        links = lay_out(graph, mentions)
        return paths.mine(fitting.base, links, settings.steps, settings.walks, settings.linked, progress) | {
            "mentions": mentions
        }

    def head(key: str) -> Arrays:
        vectors = (fitting.shelf.get(shared["text"]) or {})["vectors"].astype(np.float32)
        return sentences.fit_head(graph, vectors, settings.retrieval_rows, fitting.seed, fitting.device, progress)

    shared = {"rules": fitting.shared("rules", [settings.steps, settings.walks, settings.linked, with_text], rules)}
    if with_text:
        try:
            shared["text"] = fitting.shared(
                "sentences",
                settings.encoder,
                lambda key: sentences.encode(graph, settings.encoder, fitting.device, progress),
            )
            shared["head"] = fitting.shared(
                "retrieval", [settings.encoder, settings.retrieval_rows, fitting.seed], head
            )
        except Unavailable as error:
            fitting.notes.append(
                f"Graph evidence was built without sentence vectors. {error} Then build with --overwrite."
            )
    return shared


def _gather(evidence: Evidence, rows: np.ndarray, fitting: Fitting) -> list[tuple[Question, Gathered]]:
    base, known = fitting.base, Known.through(fitting.base.graph, "valid")

    def one_batch(batch: QueryBatch) -> list[tuple[Question, Gathered]]:
        questions = Question.of_batch(batch, rows, known)
        scores = base.scores(batch.entities, batch.relations)
        return list(
            zip(questions, evidence.gatherer.gather(questions, list(scores), evidence.settings.k + SLACK), strict=True)
        )

    gathered: list[tuple[Question, Gathered]] = []
    batches = list(query_batches(rows, known.stride))
    for done, part in enumerate(in_threads(one_batch, batches), 1):
        gathered += part
        fitting.progress(Step("Gathering evidence", done, len(batches)))
    return gathered


def _examples(gathered: list[tuple[Question, Gathered]], settings: EvidenceSettings) -> network.Examples:
    slots, random = (
        network.ANSWERS + min(settings.k, max(len(found.order) for _, found in gathered)),
        np.random.default_rng(0),
    )
    features = np.zeros((len(gathered), slots, gathered[0][1].features.shape[1]), np.float16)
    used, queries = np.zeros((len(gathered), slots), np.float32), list[tuple[int, int]]()
    for question, found in gathered:
        inside = admit(found.order, question, settings.k).positions
        right = among(found.order[inside], question.wanted)
        if right.any() and not right.all():
            answers, rivals, row = random.permutation(inside[right])[: network.ANSWERS], inside[~right], len(queries)
            filled = np.r_[: len(answers), network.ANSWERS : network.ANSWERS + len(rivals)]
            features[row, filled] = found.features[np.concatenate([answers, rivals])].clip(-6e4, 6e4)
            used[row, filled] = 1
            used[row, : len(answers)] = right.sum() / len(answers)
            queries.append((question.entity, question.relation))
    asked = np.array(queries, np.int64).reshape(-1, 2)
    return network.Examples(
        features[: len(asked)], used[: len(asked)], asked[:, 1], fold_of(query_ids(asked), settings.folds)
    )
