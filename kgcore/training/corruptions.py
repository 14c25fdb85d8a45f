"""Telling which drawn entities make a false fact. It is apart from `batches.py`, so that a softmax needs no numba."""

import numpy as np

from kgcore.compiled import kernel
from kgcore.data.graph import Ints, Mask


@kernel
def mark_false(candidates: Ints, known: Ints, spans: Ints) -> Mask:
    """Which of each row's candidates are not among its known answers, the sorted `known[start:stop]` of its span."""
    false = np.empty(candidates.shape, np.bool_)
    for row in range(len(candidates)):
        for j in range(candidates.shape[1]):
            position = spans[row, 0]
            size = spans[row, 1] - position
            # A binary search with no branch on the data, which the processor could not predict.
            while size > 1:
                half = size // 2
                position += half * (known[position + half] <= candidates[row, j])
                size -= half
            false[row, j] = known[position] != candidates[row, j]
    return false
