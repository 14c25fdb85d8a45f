"""The workspace format, version 2: what `manifest.json` holds."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from kgcore.data.graph import Side, Split
from kgcore.rerank.methods import BASE as BASE
from kgcore.rerank.methods import RERANKED as RERANKED
from kgcore.rerank.tuning import Tuner
from kgcore.rerank.weights import Weights
from kgcore.signals.stored import is_stored
from kgcore.training.settings import TrainingConfig, ValidationPoint

FORMAT = 2
KIND = "rerank-lab workspace"
BORROWED = " (shared shortlist)"

# A file of `objects/`, named by the hash of its content. The pattern keeps a stranger's manifest inside its folder.
OBJECT_NAME = r"[0-9a-f]{24}\.(?:safetensors|parquet)"
Object = Annotated[str, Field(pattern=f"^{OBJECT_NAME}$")]
MapMethod = Literal["umap", "pca"]


def further_seed_names(name: str, seed: int, seeds: int) -> dict[str, int]:
    return {f"{name}-seed{other}": other for other in range(seed + 1, seed + seeds)}


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class GraphFiles(Entry):
    facts: Object
    entities: Object
    relations: Object
    denied: Object | None = None


class GraphEntry(Entry):
    name: str
    fingerprint: str = Field(pattern=r"^[0-9a-f]{64}$")
    files: GraphFiles | Literal["demo"]
    """The shipped demo holds no graph: it is read from WordNet, and checked against the fingerprint."""
    target: int | None = None
    notes: tuple[str, ...] = ()
    credit: str = ""
    split_here: tuple[Split, ...] = ()
    split_seed: int = 0
    cold_start: Side | None = None
    split_by_pairs: bool = False


class SignalEntry(Entry):
    settings: dict[str, Any]
    arrays: Object
    shared: dict[str, str] = {}
    reference: Weights | None = None
    notes: tuple[str, ...] = ()
    """What it had to go without."""


class FinalEntry(Entry):
    """What the final view has in place of the measured one's."""

    vectors: Object
    signals: dict[str, SignalEntry]


class ScoresEntry(Entry):
    """Base scores that were computed elsewhere. The model's `function` and `vectors` are then borrowed."""

    lists: Object
    digest: str
    vector_unit: PositiveFloat
    """The temperature of the borrowed vectors."""
    notes: tuple[str, ...] = ()
    gap: str = ""
    """Which held-out queries have no list, if any."""


class Pending(Entry):
    """What an unfinished build has still to do."""

    signals: dict[str, dict[str, Any]] = {}
    """Their settings, by name."""
    final: bool = False
    map: MapMethod | None = None
    why: str = ""
    sampled: bool = False
    """Whether the model's `sample` was not asked for, and only makes its figures quick to have meanwhile."""
    provisional: bool = False
    """Whether the base too is still to be trained, and all that the model holds only stands in meanwhile."""


class ModelEntry(Entry):
    function: str
    recipe: Literal["fast", "best", "paper", "imported"]
    seed: int
    seeds: PositiveInt = 1
    """Under how many seeds it is to be trained, its own included."""
    seed_of: str | None = None
    """The model of which this is a further seed."""
    training: TrainingConfig | None = None
    checks: tuple[ValidationPoint, ...] = ()
    vectors: Object
    compact: bool | None = None
    unit: PositiveFloat
    """The temperature."""
    scores: ScoresEntry | None = None
    signals: dict[str, SignalEntry] = {}
    tuner: Tuner = "cautious"
    variants: dict[str, Weights] = {}
    """Tuned weights by label: the base, each signal alone, each left out, and all of them."""
    references: dict[str, dict[str, Weights]] = {}
    """By variant, for each signal whose own `reference` rests on a signal that the variant lacks: the one to use."""
    sample: int | None = None
    """If set, tuning and the saved ranks cover at most this many queries of a split."""
    results: Object | None = None
    """Each variant's ranks, and the calibrations."""
    calibrated: bool = False
    final: FinalEntry | None = None
    map: Object | None = None
    map_method: MapMethod | None = None
    pending: Pending | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """What was found amiss with a base that came from elsewhere."""
    seconds: dict[str, float] = {}
    libraries: dict[str, str] = {}

    @property
    def vector_unit(self) -> float:
        return self.unit if self.scores is None else self.scores.vector_unit

    @property
    def is_provisional(self) -> bool:
        return self.pending is not None and self.pending.provisional

    def seed_names(self, name: str) -> dict[str, int]:
        """Its further seeds, by the name of each one's model."""
        return further_seed_names(name, self.seed, self.seeds)

    def is_twin(self, other: ModelEntry) -> bool:
        """Whether they differ in nothing but their seeds."""

        def setup(entry: ModelEntry) -> tuple[Any, ...]:
            signals = {name: signal.settings for name, signal in entry.signals.items()}
            return entry.function, entry.training, signals, entry.tuner, entry.sample, entry.final is None

        return setup(self) == setup(other) and list(self.variants) == list(other.variants)

    def stored_signals(self) -> list[str]:
        """Those whose values the workspace holds, or that an unfinished build was to store."""
        waiting = self.pending.signals if self.pending else {}
        every = {name: signal.settings for name, signal in self.signals.items()} | waiting
        return [name for name, settings in every.items() if is_stored(settings)]

    def shared_keys(self) -> set[str]:
        signals = [*self.signals.values(), *(self.final.signals.values() if self.final else ())]
        return {key for signal in signals for key in signal.shared.values()}

    def lacks(self) -> list[str]:
        """In sentences. Empty once its build is finished."""
        if self.is_provisional:
            return ["It is provisional, from a short training: the finished one will answer better."]
        pending = self.pending or Pending()
        parts = [f"the {name} signal" for name in pending.signals]
        parts += ["the final view"] * (pending.final and self.final is None) + ["the map"] * (self.map is None)
        said = [f"It lacks {', '.join(parts)}."] if parts else []
        notes = [note for signal in self.signals.values() for note in signal.notes]
        return [sentence for sentence in (*said, pending.why, *notes) if sentence]


class MethodEntry(ModelEntry):
    """A model with only some of its signals. It is derived when asked for, and never saved."""

    method: str


class Foresight(Entry):
    """How a model ranked facts before they were added."""

    model: str
    facts: int
    queries: int
    mrr: float
    hits10: float
    without: tuple[str, ...] = ()

    def __str__(self) -> str:
        without = f", without the {', '.join(self.without)} signal" if self.without else ""
        return (
            f"Without being told them, {self.model} ranked the {self.facts:,} between known entities at MRR "
            f"{self.mrr:.3f}, with {self.hits10:.0%} in the top ten ({self.queries:,} queries{without})."
        )


class Snapshot(Entry):
    """The state before a change."""

    current: GraphEntry | None
    finals: dict[str, FinalEntry | None] = {}
    """By the `results` of their models, which differ once a model has been built again."""
    shared: dict[str, Object] = {}


class ChangeEntry(Entry):
    date: datetime
    summary: str
    foresight: Foresight | None = None
    drift: float = 0
    """The share of the facts that has changed since the signals last counted them."""
    before: Snapshot | None = None
    """None once the models have been measured again."""


class Manifest(Entry):
    kind: Literal["rerank-lab workspace"] = "rerank-lab workspace"
    format: Literal[2] = 2
    graph: GraphEntry
    models: dict[str, ModelEntry] = {}
    shared: dict[str, Object] = {}
    """What several models use, such as the text adapter, by their key."""
    current: GraphEntry | None = None
    """All the facts, in train, where they have changed since `graph` was measured."""
    changes: list[ChangeEntry] = []

    def with_models(self, models: dict[str, ModelEntry], objects_of: Callable[[set[str]], dict[str, str]]) -> Manifest:
        """And with the shared artifacts that they use."""
        keys = {key for model in models.values() for key in model.shared_keys()}
        return self.model_copy(update={"models": models, "shared": objects_of(keys)})
