"""A visitor's weights for one model: the tuned ones or a preset, and the slider moves on top."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kgcore.rerank.weights import ZERO, Weights
from kgcore.signals.registry import WEIGHTS
from kgcore.workspace.model import Model

Presets = Mapping[str, Weights]


@dataclass(frozen=True)
class WeightChoice:
    preset: str | None = None
    """A saved preset or one of the model's variants. None is the tuned weights."""
    edits: Weights = ZERO

    def edited(self, edits: Weights) -> WeightChoice:
        return replace(self, edits=self.edits.edited(edits))

    def is_available(self, model: Model, presets: Presets) -> bool:
        return self.preset is None or self.preset in presets or self.preset in model.built_in_weights

    def unedited(self, model: Model, presets: Presets) -> Weights:
        if self.preset is None:
            return model.tuned
        return {**model.built_in_weights, **presets}[self.preset].installed()

    def weights(self, model: Model, presets: Presets) -> Weights:
        return self.unedited(model, presets).edited(self.edits)

    def is_edited(self, model: Model, presets: Presets) -> bool:
        return not equivalent(self.weights(model, presets), self.unedited(model, presets))

    def label(self, model: Model, presets: Presets) -> str:
        name = self.preset or ("tuned" if model.has_results("valid") else "default")
        if self.is_edited(model, presets):
            return f"Edited from {name}"
        return f"Preset: {name}" if self.preset in presets else f"Weights: {name}"


def slider_edits(values: Mapping[str, float], relation: str | None) -> Weights:
    """The weights that each relation has its own of are set for `relation`, or with None for all."""
    checked = Weights.read({"shared": dict(values)}).shared
    own = {key: value for key, value in checked.items() if WEIGHTS[key].side}
    if relation is None or not own:
        return Weights(shared=checked)
    shared = {key: value for key, value in checked.items() if key not in own}
    return Weights(shared=shared, relations={relation: own})


def equivalent(one: Weights, other: Weights) -> bool:
    """Whether they give every relation the same values, however they are written."""
    pairs = [(one.shared, other.shared)]
    pairs += [(one.of(relation), other.of(relation)) for relation in one.relations | other.relations]
    return all(first.get(key, 0) == second.get(key, 0) for first, second in pairs for key in WEIGHTS)
