"""Roughly how long graph evidence takes to fit, and to score the held-out queries."""

from kgcore.signals.evidence import EvidenceSettings
from kgcore.signals.evidence.sentences import TOKENS
from kgcore.signals.pretrained import description_tokens, operations_a_token
from kgcore.signals.signal import Workload
from kgcore.threads import speed_up

# What one laptop core takes for each of these, in seconds.
A_WALK = {"sparse": 1e-4, "dense": 2.4e-4}
A_QUERY = {"sparse": 4.5e-4, "dense": 7e-4}
A_SCORE = 2.3e-8
A_RELATION = 4e-3
A_LEARNED_QUERY = 5e-5
LOADING_KERNELS = 0.5
LOADING_THE_ENCODER = 5
NAME_TOKENS = 5
# Operations for each of the retrieval head's training rows and each number of a sentence vector.
A_RETRIEVAL_NUMBER = 2.5e4
WITH_MESSAGES = 1.5


def seconds(workload: Workload, settings: EvidenceSettings) -> float:
    graph = workload.graph
    kind = "sparse" if graph.is_sparse else "dense"
    with_text = graph.has_text and settings.text
    mining = A_WALK[kind] * min(settings.walks, len(graph.train))
    # Text doubles the rows of scores that a query has.
    a_query = A_QUERY[kind] + A_SCORE * len(graph.entities) * (1 + with_text)
    gathering = mining + a_query * workload.queries + A_RELATION * graph.directed_count
    learned = min(settings.queries, len(graph.evaluation_rows("valid")), workload.queries / 2)
    fitting = A_LEARNED_QUERY * learned * settings.epochs * (settings.folds - 1)
    return LOADING_KERNELS + (gathering + fitting) / speed_up() + with_text * _text_seconds(workload, settings)


def _text_seconds(workload: Workload, settings: EvidenceSettings) -> float:
    graph = workload.graph
    tokens = len(graph.entities) * min(TOKENS, NAME_TOKENS + description_tokens(graph))
    rows = settings.retrieval_rows_on(graph)
    retrieval = A_RETRIEVAL_NUMBER * settings.dimensions * rows * (WITH_MESSAGES if settings.messages else 1)
    return LOADING_THE_ENCODER + (tokens * operations_a_token(settings.encoder) + retrieval) / workload.flops
