"""A function of each entity's vector, of which a what-if works out only the rows that it has changed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Floats


@dataclass(frozen=True, eq=False)
class Encoded:
    inputs: Floats
    outputs: Floats
    encode: Callable[[Floats], Floats]

    @classmethod
    def of(cls, inputs: Floats, encode: Callable[[Floats], Floats]) -> Encoded:
        return cls(inputs, encode(inputs), encode)

    def following(self, inputs: Floats) -> Encoded:
        """For inputs whose first rows are those of the same entities."""
        old = len(self.inputs)
        changed = np.append((inputs[:old] != self.inputs).any(1), np.ones(len(inputs) - old, bool))
        outputs = np.pad(self.outputs, [(0, len(inputs) - old), (0, 0)])
        outputs[changed] = self.encode(inputs[changed])
        return Encoded(inputs, outputs, self.encode)
