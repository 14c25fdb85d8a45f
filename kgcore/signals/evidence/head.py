"""A light head on the frozen sentence vectors, which retrieves a query's answers by their text.

A query is read with its entity's surroundings: the mean of its neighbours' vectors or, where the head passes messages,
what they send it. Such a head reads each candidate with its messages too.
"""

from typing import Any

import numpy as np
lazy import torch
lazy from torch import Tensor

from kgcore.data.graph import Floats, Graph, Ints
from kgcore.models.function import Array, halves, join, rectified, rows_of
from kgcore.progress import Progress, Step
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.messages import Edges, received
from kgcore.signals.evidence.sentences import unit_length
from kgcore.signals.signal import Arrays
lazy from kgcore.training.hardware import product_dtype, repeatable
lazy from kgcore.training.one_cycle import OneCycleAdamW

HIDDEN = 512
BATCH = 512
DRAWN = 512
SHARPNESS = 20.0
# A vector's numbers are far smaller than its gains, so what is added to them must learn more slowly.
SHIFT_SCALE = 0.1
# What the head holds for each directed relation, and what that starts as.
BY_RELATION = {"gain": 1.0, "bias": 0.0, "shift": 0.0, "keep": 0.5}
OF_MESSAGES = {"query_gain": 1.0, "query_shift": 0.0, "candidate_gain": 1.0, "candidate_shift": 0.0}

Head = dict[str, Any]


def passes_messages(head: Head) -> bool:
    return "query_gain" in head


def messages(head: Head, end: str, text: Array, edges: Edges) -> Array:
    """To some entities as the "query" end, or as the "candidate"."""
    return received(head[f"{end}_gain"], SHIFT_SCALE * head[f"{end}_shift"], text, edges)


def encode_query(head: Head, own: Array, surroundings: Array, relations: Array) -> Array:
    hidden = (own @ head["own"] + surroundings @ head["surroundings"]) * rows_of(head["gain"], relations)
    hidden = rectified(hidden + rows_of(head["bias"], relations))
    keep = rows_of(head["keep"], relations)
    direct = own * keep[:, :1] + surroundings * keep[:, 1:] + rows_of(head["shift"], relations)
    return SHARPNESS * unit_length(direct + hidden @ head["query"])


def encode_candidate(head: Head, inputs: Array) -> Array:
    """From each one's own vector, with its messages beside it if the head passes any."""
    direct = inputs
    if passes_messages(head):
        own, surroundings = halves(inputs)
        direct = own + head["candidate_keep"] * surroundings
    return unit_length(direct + rectified(inputs @ head["into"]) @ head["out"])


def _initial(width: int, relations: int, with_messages: bool, seed: int) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    shapes = {
        "own": (width, HIDDEN),
        "surroundings": (width, HIDDEN),
        "into": (width * (1 + with_messages), HIDDEN // 2),
    }
    head = {name: torch.randn(shape, generator=generator) / 8 for name, shape in shapes.items()}
    head |= {"query": torch.zeros(HIDDEN, width), "out": torch.zeros(HIDDEN // 2, width)}
    head |= {"gain": torch.ones(relations, HIDDEN), "bias": torch.zeros(relations, HIDDEN)}
    head |= {"shift": torch.zeros(relations, width), "keep": torch.tensor([[1.0, 0.5]] * relations)}
    if with_messages:
        head |= {name: torch.full((relations, width), start) for name, start in OF_MESSAGES.items()}
        head["candidate_keep"] = torch.tensor([0.3])
    return head


class _MeanInputs:
    """Of a batch of training facts. Their two ends are no neighbours here, as they will not be when one is unknown."""

    def __init__(self, graph: Graph, text: Tensor) -> None:
        linked = graph.adjacency()
        self.text = text
        self.sums = text.new_tensor(linked @ text.cpu().numpy())
        self.others = text.new_tensor(np.diff(linked.indptr)[:, None] - 1).clip(min=1)

    def of(self, head: Head, entities: Ints, candidates: Ints) -> tuple[Tensor, Tensor]:
        """The queries' surroundings and the candidates' inputs. The first candidates are the queries' answers."""
        answers = candidates[: len(entities)]
        return (self.sums[entities] - self.text[answers]) / self.others[entities], self.text[candidates]


class _MessageInputs:
    """The same, for a head that passes messages."""

    def __init__(self, graph: Graph, text: Tensor) -> None:
        self.text = text
        self.adjacency = build_adjacency(graph, np.empty((0, 3), np.int32))

    def of(self, head: Head, entities: Ints, candidates: Ints) -> tuple[Tensor, Tensor]:
        answers = candidates[: len(entities)]
        left_out = np.pad(entities, (0, len(candidates) - len(entities)), constant_values=-1)
        to_queries = messages(head, "query", self.text, Edges.of(self.adjacency, entities, answers))
        to_candidates = messages(head, "candidate", self.text, Edges.of(self.adjacency, candidates, left_out))
        return to_queries, join(self.text[candidates], to_candidates)


def fit_head(
    graph: Graph, vectors: Floats, *, rows: int, with_messages: bool, seed: int, device: str, progress: Progress
) -> Arrays:
    """Train both encoders on about `rows` training facts, against the batch's other answers and random ones."""
    random = np.random.default_rng(seed)
    facts = graph.directed(graph.train)
    start = _initial(vectors.shape[1], graph.directed_count, with_messages, seed)
    head = {name: tensor.to(device).requires_grad_() for name, tensor in start.items()}
    inputs = (_MessageInputs if with_messages else _MeanInputs)(graph, torch.tensor(vectors, device=device))
    sampled = BATCH * np.bincount(facts[:, 2], minlength=len(vectors)) / len(facts) + DRAWN / len(vectors)
    log_probability = torch.tensor(np.log(sampled), dtype=torch.float32, device=device)
    steps = max(20, rows // BATCH)
    optimizer = OneCycleAdamW(list(head.values()), 6e-3, weight_decay=0.02, steps=steps, rising=0.1)
    diagonal = torch.arange(BATCH, device=device)

    def loss(facts: Ints) -> Tensor:
        entities, relations, answers = facts.T
        candidates = np.concatenate([answers, random.integers(len(vectors), size=DRAWN)])
        surroundings, of_candidates = inputs.of(head, entities, candidates)
        with torch.autocast(device, torch.bfloat16, enabled=product_dtype(device) == torch.bfloat16):
            queries = encode_query(head, inputs.text[entities], surroundings, torch.tensor(relations, device=device))
            logits = queries @ encode_candidate(head, of_candidates).T
        return torch.nn.functional.cross_entropy(logits.float() - log_probability[candidates], diagonal)

    for step in range(steps):
        with repeatable(device):
            loss(facts[random.integers(len(facts), size=BATCH)]).backward()
        optimizer.step()
        progress(Step("Learning to retrieve by text", step + 1, steps))
    return {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in head.items()}
