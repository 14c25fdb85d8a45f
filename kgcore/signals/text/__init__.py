"""The text reranker: equation 4 of the text paper, score = base + λ·p, on the top k of a reference ranking."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from kgcore.data.graph import Graph, among
from kgcore.models.function import ScoreFunction
from kgcore.signals.explanation import Explanation
from kgcore.signals.pretrained import (
    CHARACTERS_A_TOKEN,
    CROSS_ENCODER,
    description_tokens,
    encoder_for,
    is_downloaded,
    load_pretrained,
    operations_a_token,
)
from kgcore.signals.scores import QueryScores, SignalScores
from kgcore.signals.shortlist import admit, reference_order
from kgcore.signals.signal import (
    Arrays,
    Base,
    FitContext,
    Reference,
    Settings,
    SharedArtifacts,
    Signal,
    SignalState,
    Unavailable,
    Weight,
    Workload,
)
from kgcore.signals.text import cache
from kgcore.signals.text.inputs import Pair, Style, pair_for
lazy from kgcore.signals.text.encoder import check as check_encoder
lazy from kgcore.signals.text.encoder import probabilities
lazy from kgcore.signals.text.fitting import fit_adapter
lazy from kgcore.training.workers import run_on_all

# What `best` may spend on the held-out queries: about a quarter of an hour of two cores.
BEST_PAIRS = 160_000
NO_SCORES: Arrays = {"keys": np.empty(0, np.int64), "scores": np.empty(0, np.float16)}
NAME_TOKENS = 14
# The pairs that a build reads for a query, in shortlists. The methods without evidence draw their own, which overlap.
SHORTLISTS = {"base": 1.2, "reranked": 2}
_ENCODER_BUSY = threading.Lock()


class TextSettings(Settings):
    k: PositiveInt = 10
    encoder: str = CROSS_ENCODER
    """A Hugging Face name or a folder."""
    style: Style = "short"
    characters: PositiveInt = 240
    """Of both descriptions together."""
    negatives: Literal["base", "transe"] = "base"
    """One of the base model's ten best wrong answers, or as in the paper TransE's best."""
    reference: Literal["reranked", "base"] = "reranked"
    """Whose top k is read: the base with its other tuned signals, or as in the paper the base alone."""
    minutes: PositiveFloat = 5
    """The time budget for training. It is turned into a number of pairs by this machine's measured pace."""
    pairs: NonNegativeInt = 0
    """If set, train on exactly this many pairs instead."""
    batch: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of scoring."""


class TextSignal(Signal):
    title = "Text"
    summary = "A cross-encoder reads both descriptions and judges the top few candidates."
    settings_type = TextSettings
    slow_to_fit = True
    slow_to_score = True
    reads_descriptions = True
    weights = (Weight("lambda", "λ", "Descriptions agree", (0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 11, 15, 20, 30)),)

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        super().__init__(base, settings, state, artifacts)
        self.revision = state.arrays["revision"].tobytes().decode() or None
        self._fresh: dict[int, float] = {}

    @classmethod
    def is_default(cls, recipe: str, function: ScoreFunction) -> bool:
        return recipe == "best" or (recipe == "paper" and function.family == "distance")

    @classmethod
    def obstacle(cls, graph: Graph) -> str | None:
        return (
            None if graph.has_text else "The text signal is left out: this graph has no names or descriptions to read."
        )

    @classmethod
    def seconds(cls, workload: Workload, settings: TextSettings) -> float:
        described = min(settings.characters / CHARACTERS_A_TOKEN, 2 * description_tokens(workload.graph))
        a_pair = (NAME_TOKENS + described) * operations_a_token(settings.encoder) / workload.flops
        # At most four epochs of two pairs from each end of a fact, and a step costs three readings.
        training = min(60 * settings.minutes, 16 * len(workload.graph.evaluation_triples("train")) * 3 * a_pair)
        return training + SHORTLISTS[settings.reference] * workload.queries * settings.k * a_pair

    @classmethod
    def recipe(cls, graph: Graph, name: str) -> TextSettings:
        settings = partial(TextSettings, encoder=encoder_for(graph, CROSS_ENCODER))
        if name == "paper":
            return settings(style="paper", characters=500, negatives="transe", reference="base", minutes=10)
        if name == "best":
            # Each held-out fact is asked from both ends, and test is taken to be as large as validation.
            k = BEST_PAIRS // max(1, 4 * len(graph.evaluation_triples("valid")))
            return settings(k=min(k, 10), minutes=10) if k >= 3 else settings(k=3, characters=120)
        return settings()

    @classmethod
    def check(cls, settings: TextSettings) -> None:
        check_encoder(settings.encoder)

    @classmethod
    def fit(cls, context: FitContext, settings: TextSettings) -> TextSignal:
        key, revision = fit_adapter(context, settings)
        arrays = NO_SCORES | {"revision": np.frombuffer(revision.encode(), np.uint8)}
        reference = context.reference() if settings.reference == "reranked" else {}
        return cls(context.base, settings, SignalState(arrays, {"adapter": key}, reference), context.artifacts)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.settings.encoder} {self.revision} {self.settings.precision}".encode())
        for _, array in sorted(self.artifact("adapter").items()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def missing_download(self) -> str | None:
        return None if is_downloaded(self.settings.encoder, self.revision) else f"the encoder {self.settings.encoder}"

    def download(self) -> None:
        load_pretrained("AutoModel", self.settings.encoder, self.revision)

    def pair(self, entity: int, relation: int, candidate: int) -> Pair:
        """A triple reads the same whichever of its ends was asked for."""
        triple = self.base.graph.triple(entity, relation, candidate)
        return pair_for(self.base.graph, triple, self.settings.style, self.settings.characters)

    def probabilities(self, pairs: Sequence[Pair], *, private: bool = False, keep: bool = False) -> np.ndarray:
        """From the workspace, else the user's cache, else the encoder. `private` scores are kept nowhere."""
        keys = np.array([cache.key_of(self.fingerprint, pair) for pair in pairs], np.int64)
        kept = self.state.arrays["keys"]
        found = among(keys, kept)
        scores = np.empty(len(keys), np.float16)
        scores[found] = self.state.arrays["scores"][kept.searchsorted(keys[found])]
        if not found.all():
            targets = {int(keys[index]): pairs[index] for index in np.flatnonzero(~found).tolist()}
            with _ENCODER_BUSY:
                known = cache.recall(list(targets))
                if new := [key for key in targets if key not in known]:
                    read = dict(zip(new, self._read([targets[key] for key in new]).tolist(), strict=True))
                    known |= read
                    if not private:
                        cache.remember(read)
            scores[~found] = [known[key] for key in keys[~found].tolist()]
            if keep:
                self._fresh |= known
        return scores

    def _read(self, pairs: list[Pair]) -> np.ndarray:
        if not self.artifacts.may_download and (missing := self.missing_download()):
            raise Unavailable(f"A text score for this query needs {missing} to be downloaded.")
        encoder = self.settings.encoder, self.revision, self.fingerprint, self.artifact("adapter")
        return run_on_all(probabilities, *encoder, pairs, self.base.embeddings.device, self.settings.precision)

    def fill(self, batch: Sequence[QueryScores], reference: Reference) -> None:
        shortlists = []
        pairs = []
        for scored in batch:
            query = scored.query
            train = self.base.train.answers(query.entity, query.relation)
            order = reference_order(reference(scored), query, train, self.settings.k)
            admitted = admit(order, query, self.settings.k)
            entities = order[admitted.positions]
            shortlists.append((entities, admitted.last))
            pairs += [self.pair(query.entity, query.relation, c) for c in entities.tolist()]
        keep = all(scored.query.keep for scored in batch)
        probabilities = self.probabilities(pairs, private=self.artifacts.private, keep=keep)
        values = probabilities.astype(np.float32) * np.float32(self.base.temperature)
        ends = np.cumsum([len(entities) for entities, _ in shortlists])
        for scored, (entities, last), own in zip(batch, shortlists, np.split(values, ends[:-1]), strict=True):
            scored.signal_scores["lambda"] = SignalScores(own, entities, last)

    def explain(self, scored: QueryScores, candidate: int) -> Explanation:
        query = scored.query
        read = scored.signal_scores["lambda"].given(query.answer)
        if not read.covers(candidate):
            return Explanation("It reads only the few leading candidates, and this is not one.")
        probability = read.dense(len(scored.base))[candidate] / self.base.temperature
        pair = self.pair(query.entity, query.relation, candidate)
        return Explanation(f"It answered p = {probability:.3f}.", quote=pair)

    def saved(self) -> SignalState:
        arrays = self.state.arrays
        keys, first = np.unique(np.append(arrays["keys"], np.array(list(self._fresh), np.int64)), return_index=True)
        scores = np.append(arrays["scores"], np.array(list(self._fresh.values()), np.float16))[first]
        return replace(self.state, arrays=arrays | {"keys": keys, "scores": scores})
