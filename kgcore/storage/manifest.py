"""The workspace format, version 1: what `manifest.json` holds."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from kgcore.data.graph import Side, Split
from kgcore.rerank.tuning import Tuner
from kgcore.rerank.weights import Weights
from kgcore.training.settings import TrainingConfig, ValidationPoint

FORMAT = 1
KIND = "rerank-lab workspace"
BASE, RERANKED = "base", "reranked"
BORROWED = " (shared shortlist)"

# A file of `objects/`, named by the hash of its content. The pattern keeps a stranger's manifest inside its folder.
Object = Annotated[str, Field(pattern=r"^[0-9a-f]{24}\.(safetensors|parquet)$")]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class GraphFiles(Entry):
    facts: Object
    entities: Object
    relations: Object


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


class SignalEntry(Entry):
    settings: dict[str, Any]
    arrays: Object
    shared: dict[str, str] = {}
    reference: Weights | None = None
    notes: tuple[str, ...] = ()


class ModelEntry(Entry):
    function: str
    recipe: Literal["fast", "best", "paper", "imported"]
    seed: int
    training: TrainingConfig | None = None
    checks: tuple[ValidationPoint, ...] = ()
    vectors: Object
    unit: PositiveFloat
    signals: dict[str, SignalEntry] = {}
    tuner: Tuner = "cautious"
    variants: dict[str, Weights] = {}
    """Tuned weights by label: the base, each signal alone, each left out, and all of them."""
    sample: int | None = None
    """If set, tuning and the saved ranks cover at most this many queries of a split."""
    results: Object | None = None
    """Each variant's ranks, and the calibrations."""
    calibrated: bool = False
    map: Object | None = None
    notes: tuple[str, ...] = ()
    seconds: dict[str, float] = {}
    libraries: dict[str, str] = {}


class Manifest(Entry):
    kind: Literal["rerank-lab workspace"] = "rerank-lab workspace"
    format: Literal[1] = 1
    graph: GraphEntry
    models: dict[str, ModelEntry] = {}
    shared: dict[str, Object] = {}
    """What several models use, such as the text adapter, by shelf key."""
