"""What a signal is: weights that a person can move, and for each a column of values that the weight multiplies."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from kgcore.data.change import Difference
from kgcore.data.graph import Floats, Graph, Ints, Mask, Side
from kgcore.data.score_lists import ScoreLists
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.models.embeddings import Embeddings
from kgcore.models.function import ScoreFunction
from kgcore.progress import Progress, silent
from kgcore.signals.explanation import Explanation
from kgcore.signals.scores import Query, QueryScores

Arrays = dict[str, np.ndarray]
ORPHAN_GAP = 100


class Unavailable(UserError):
    """A signal cannot be fitted or computed just now, as when a download fails. The other signals still can."""


@dataclass(frozen=True)
class Weight:
    """One slider, running from zero to the end of `grid`, the values that tuning tries."""

    key: str
    symbol: str
    name: str
    grid: tuple[float, ...]
    side: Side | None = None
    """The only kind of query whose order it can change. Such a weight has a value for each relation."""
    default: float = 0
    """A point of `grid`, which the weight keeps unless validation shows another to be better."""

    @property
    def most(self) -> float:
        return self.grid[-1]


@dataclass(frozen=True, eq=False)
class BroughtScores:
    lists: ScoreLists
    vector_temperature: float


@dataclass(frozen=True, eq=False)
class Base:
    """A graph with a model trained on it. `temperature` is the score difference that makes an answer e
    times as likely.
    """

    graph: Graph
    embeddings: Embeddings
    temperature: float = 1.0
    brought: BroughtScores | None = None
    """Where the base scores were computed elsewhere. The `embeddings` are then borrowed, for signals that need some."""

    @property
    def vector_temperature(self) -> float:
        """Of the scores that the `embeddings` give."""
        return self.temperature if self.brought is None else self.brought.vector_temperature

    def covers(self, queries: Ints, intact: bool = False) -> Mask:
        """Whether it scores each (entity, directed relation, …). With `intact`, whether that may be learned from."""
        if self.brought is None:
            return np.ones(len(queries), bool)
        return self.brought.lists.covers(self.graph, queries, intact)

    def why_last(self, query: Query, candidate: int) -> str:
        """If brought scores do not list the candidate."""
        if self.brought is None or candidate in self.brought.lists.listed(self.graph, (query.entity, query.relation)):
            return ""
        return "The model does not list it, so it ties with all other unlisted candidates, below the listed ones."

    def to_learn_from(self, rows: Ints) -> Ints:
        return rows[self.covers(rows, intact=True)]

    def usual_queries(self) -> Ints:
        """Rows that start with (entity, directed relation), which show the range of its scores and nothing held out."""
        return self.graph.directed(self.graph.train) if self.brought is None else self.brought.lists.queries(self.graph)

    @cached_property
    def train(self) -> FilterIndex:
        return FilterIndex.up_to(self.graph, "train")

    def scores(self, entities: Ints, relations: Ints) -> Floats:
        """[queries, entities], with the graph's orphans last by more than any signal can add.

        In a query that it does not cover, all other entities tie.
        """
        if self.brought is None:
            scores = self.embeddings.scores(entities, relations)
        else:
            scores = self.brought.lists.dense(self.graph, np.column_stack([entities, relations]))
        if self.graph.orphans.any():
            scores[:, self.graph.orphans] = scores.min(1, keepdims=True) - ORPHAN_GAP * self.temperature
        return scores


class SharedArtifacts(Protocol):
    """Where signals keep what several models of a workspace share."""

    may_download: bool
    private: bool
    """Whether they are one visitor's own, so that nothing may be cached on disk."""

    def get(self, key: str) -> Arrays | None: ...

    def put(self, key: str, arrays: Arrays) -> None: ...

    def checkpoint(self, key: str) -> Path | None: ...


@dataclass(frozen=True, eq=False)
class FitContext:
    """What a signal is given to learn from."""

    base: Base
    artifacts: SharedArtifacts
    seed: int
    reference: Callable[[], dict[str, Any]]
    """The tuned weights of the signals fitted so far, as JSON."""
    transe: Callable[[], Embeddings]
    progress: Progress = silent
    lacking: list[str] = field(default_factory=list)
    """What the signal had to go without, and why. The next build fits it again."""

    @property
    def device(self) -> str:
        return self.base.embeddings.device

    def shared(self, kind: str, depends_on: Any, make: Callable[[str], Arrays]) -> str:
        """The key of something that no one model owns. It is made only if no earlier build left it."""
        key = f"{kind}-{digest(depends_on)}"
        if self.artifacts.get(key) is None:
            self.artifacts.put(key, make(key))
        return key


@dataclass(frozen=True, eq=False)
class ChangeContext:
    """What a signal is given to follow a change of facts or text."""

    difference: Difference
    artifacts: SharedArtifacts
    recount: bool
    """Whether enough has changed, and there is time, to count statistics of the whole graph anew."""
    progress: Progress = silent
    lacking: list[str] = field(default_factory=list)
    """What a what-if had to go without, and why."""
    memo: dict[str, Arrays] = field(default_factory=dict)
    """For what a signal works out once and needs twice."""

    def keep(self, kind: str, arrays: Arrays) -> str:
        """Make a shared artifact, and return its key."""
        key = f"{kind}-{'assumed' if self.artifacts.private else _content_digest(arrays)}"
        self.artifacts.put(key, arrays)
        return key


def _content_digest(arrays: Arrays) -> str:
    return digest({name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays.items()})


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


@dataclass(frozen=True, eq=False)
class SignalState:
    """A signal as a workspace saves it."""

    arrays: Arrays = field(default_factory=dict)
    shared: dict[str, str] = field(default_factory=dict)
    """Keys of shared artifacts, by role."""
    reference: dict[str, Any] | None = None
    """The frozen weights of the ranking that it takes its shortlist from."""


Reference = Callable[[QueryScores], Floats]


@dataclass(frozen=True)
class Workload:
    """What a build asks of a signal, and the machine that does it."""

    graph: Graph
    queries: float
    """How many held-out queries are scored."""
    flops: float


class Signal(ABC):
    """A signal needs a `title`, its `weights` and `fill`. The rest has defaults."""

    title: ClassVar[str]
    summary: ClassVar[str] = ""
    weights: ClassVar[tuple[Weight, ...]]
    settings_type: ClassVar[type[Settings]] = Settings
    slow_to_fit: ClassVar[bool] = False
    """A build publishes what it has before it fits such a signal."""
    slow_to_score: ClassVar[bool] = False
    """Discover searches without such a signal, and asks it only about the best queries."""
    reads_descriptions: ClassVar[bool] = False
    """Whether it is nothing without its encoder, so that a build which cannot download that may leave it out."""

    def __init__(self, base: Base, settings: Any, state: SignalState, artifacts: SharedArtifacts) -> None:
        self.base = base
        self.settings = settings
        self.state = state
        self.artifacts = artifacts

    @classmethod
    def is_default(cls, recipe: str, function: ScoreFunction) -> bool:
        """Whether a build that names no signals fits this one."""
        return False

    @classmethod
    def obstacle(cls, graph: Graph) -> str | None:
        """Why it cannot run on a graph, if it cannot."""
        return None

    @classmethod
    def recipe(cls, graph: Graph, name: str) -> Settings:
        """Its settings under the recipe `fast`, `best` or `paper`."""
        return cls.settings_type()

    @classmethod
    def provisional(cls, settings: Any) -> Settings | None:
        """Settings under which it is fitted in a moment, for a build's first answers. None to be left out of those."""
        return None if cls.slow_to_fit else settings

    @classmethod
    def seconds(cls, workload: Workload, settings: Any) -> float:
        """Roughly how long it takes to fit, and to score the held-out queries."""
        return 0

    @classmethod  # noqa: B027
    def check(cls, settings: Any) -> None:
        """Fetch and try what it needs, before any training. `Unavailable` says what is wrong."""

    @classmethod
    def fit(cls, context: FitContext, settings: Any) -> Signal:
        return cls(context.base, settings, SignalState(), context.artifacts)

    def carried_over(self, base: Base, context: ChangeContext) -> Signal:
        """The same signal over other facts, and their base model. What it learned from held-out facts stays."""
        return type(self)(base, self.settings, self.saved(), context.artifacts)

    def lookalikes(self, context: ChangeContext) -> list[Ints]:
        """For each new entity, some earlier ones that its text resembles. Empty where it cannot tell."""
        return []

    @abstractmethod
    def fill(self, batch: Sequence[QueryScores], reference: Reference) -> None:
        """Add to each query's `signal_scores`. `reference` scores one with the weights frozen in `state.reference`."""

    def covers(self, queries: Ints) -> Mask:
        """Whether it can score each (entity, directed relation, …), in a way that may be learned from."""
        return np.ones(len(queries), bool)

    def explain(self, scored: QueryScores, candidate: int) -> Explanation:
        return Explanation()

    def missing_download(self) -> str | None:
        """The name of what it must download before it can read new text."""
        return None

    def download(self) -> None:  # noqa: B027
        """Fetch its `missing_download`."""

    def warm_up(self) -> None:  # noqa: B027
        """Load or compile, ahead of the first new query, whatever is quick to have ready."""

    def saved(self) -> SignalState:
        return self.state

    def artifact(self, role: str) -> Arrays:
        arrays = self.artifacts.get(self.state.shared[role])
        assert arrays is not None
        return arrays


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
