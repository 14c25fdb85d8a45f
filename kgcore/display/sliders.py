"""The weights as the browser's sliders need them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from kgcore.display import colours
from kgcore.rerank.methods import alone
from kgcore.rerank.prediction import Prediction
from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import SIGNAL_OF, SIGNALS, WEIGHTS
from kgcore.signals.signal import Weight
from kgcore.workspace.model import Model


@dataclass(frozen=True)
class ZeroReason:
    """Why tuning left a signal at zero, and the method in which it does count, if any."""

    text: str = ""
    method: str | None = None


@dataclass(frozen=True)
class SliderPanel:
    keys: Collection[str]
    values: Mapping[str, float]
    tuned: Mapping[str, float]
    idle: Mapping[str, str] = field(default_factory=dict)
    """Why a slider cannot change this view."""
    notes: Mapping[str, str] = field(default_factory=dict)
    zero_reasons: Mapping[str, ZeroReason] = field(default_factory=dict)

    @classmethod
    def of_model(
        cls, model: Model, weights: Weights, relation: str | None, *, idle: Mapping[str, str], **fields: Any
    ) -> Self:
        """All of the model's weights, for one relation or with None for all."""
        keys = {name: [weight.key for weight in kind.weights] for name, kind in SIGNALS.items()}
        keys = {name: own for name, own in keys.items() if name in model.entry.signals}
        active = {name: [key for key in own if key not in idle] for name, own in keys.items()}
        return cls(
            keys=[key for own in keys.values() for key in own],
            values=weights.of(relation or ""),
            tuned=model.tuned.of(relation or ""),
            idle=idle,
            zero_reasons={name: why_zero(model, name, own, relation) for name, own in active.items() if own},
            **fields,
        )

    def _slider(self, weight: Weight) -> dict[str, Any]:
        return {
            "key": weight.key,
            "symbol": weight.symbol,
            "name": weight.name,
            "most": weight.most,
            "value": self.values.get(weight.key, 0),
            "tuned": self.tuned.get(weight.key, 0),
            "idle": weight.key in self.idle,
            "note": self.idle.get(weight.key) or self.notes.get(weight.key, ""),
        }

    def groups(self) -> list[dict[str, Any]]:
        """The sliders by signal."""
        groups = []
        for name, kind in SIGNALS.items():
            if sliders := [self._slider(weight) for weight in kind.weights if weight.key in self.keys]:
                zero = self.zero_reasons.get(name, ZeroReason())
                about = {"title": kind.title, "help": kind.summary, "colour": colours.of_signal(name)}
                groups.append(about | {"sliders": sliders, "whyZero": zero.text, "method": zero.method})
        return groups


def idle_sliders(prediction: Prediction) -> dict[str, str]:
    """The weights that cannot change this ranking, and why."""
    side = prediction.base.graph.side(prediction.scored.query.relation)
    idle = {}
    for key, weight in WEIGHTS.items():
        if SIGNAL_OF[key] in prediction.scored.missing:
            idle[key] = "not available for this query"
        elif weight.side not in (None, side):
            idle[key] = f"no effect on a {side} query"
    return idle


def why_zero(model: Model, signal: str, keys: Collection[str], relation: str | None) -> ZeroReason:
    """Empty unless all of these weights of a signal were tuned to zero."""

    def counts(weights: Weights) -> bool:
        relations = [relation] if relation else ["", *weights.relations]
        return any(weights.of(each).get(key) for each in relations for key in keys)

    if counts(model.tuned):
        return ZeroReason()
    if not model.has_results("valid"):
        return ZeroReason("Left at 0: nothing is held out to tune on.")
    if counts(model.entry.variants.get(f"{signal} alone", ZERO)):
        return ZeroReason("Tuned to 0: it adds nothing to the other signals.", alone(signal))
    return ZeroReason(f"Tuned to 0: validation showed no gain{' here' if relation else ''}.")
