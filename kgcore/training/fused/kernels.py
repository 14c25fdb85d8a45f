"""One loop for the product models and one for the distance models, with their gradients written out.

A *slope* is the derivative of a row's loss by one candidate's score. The loops and their helpers share a file because
numba's cache notices a change only in the file of the function that was called.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from kgcore.compiled import numba, vectorised
from kgcore.data.graph import Floats, Ints, Mask

Tables = tuple[Floats, Floats]
"""Of the entities and of the directed relations."""
NUMBERS_A_CACHE_LINE = 16


class Rows(NamedTuple):
    """As in `Batch`."""

    entities: Ints
    relations: Ints
    candidates: Ints
    false: Mask


class Loss(NamedTuple):
    is_logistic: bool
    margin: float


@numba.extending.intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], numba.core.cgutils.voidptr_t)
        # To be read, into the second-level cache, as data.
        hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in (pointer, *hints)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind), [pointer, *hints])

    return numba.void(address), generate


@vectorised
def _fetch(table: Floats, index: int) -> None:
    """Start loading a vector. Candidates lie anywhere in the table, so the processor cannot foresee them."""
    start = table.ctypes.data + index * table.strides[0]
    for k in range(0, table.shape[1], NUMBERS_A_CACHE_LINE):
        _prefetch(start + k * table.itemsize)


@vectorised
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@vectorised
def _add(target: Floats, scale: float, vector: Floats) -> None:
    """target += scale · vector."""
    factor = np.float32(scale)
    for k in range(len(vector)):
        target[k] += factor * vector[k]


@vectorised
def _halves(vector: Floats) -> tuple[Floats, Floats]:
    return vector[: len(vector) // 2], vector[len(vector) // 2 :]


@vectorised
def _add_product(target: Floats, left: Floats, right: Floats, is_complex: bool, conjugated: bool) -> None:
    """target += left ⊙ right, or left ⊙ conj(right)."""
    if not is_complex:
        for k in range(len(left)):
            target[k] += left[k] * right[k]
        return
    sign = np.float32(-1 if conjugated else 1)
    a, b = _halves(left)
    c, d = _halves(right)
    real, imaginary = _halves(target)
    for k in range(len(a)):
        real[k] += a[k] * c[k] - sign * b[k] * d[k]
    for k in range(len(a)):
        imaginary[k] += b[k] * c[k] + sign * a[k] * d[k]


@vectorised
def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-np.float64(x)))


@vectorised
def _slopes(loss: Loss, scores: Floats, false: Mask, slopes: Floats) -> None:
    """The first score is the fact's. The losses themselves are in `losses.py`."""
    if loss.is_logistic:
        slopes[0] = -_sigmoid(-scores[0]) / 2
        for j in range(1, len(scores)):
            slopes[j] = false[j] * _sigmoid(scores[j])
    else:
        slopes[0] = 0
        for j in range(1, len(scores)):
            slopes[j] = false[j] and loss.margin - scores[0] + scores[j] > 0
            slopes[0] -= slopes[j]


@vectorised
def product_rows(rows: Rows, loss: Loss, tables: Tables, gradients: Tables, is_complex: bool) -> None:
    """DistMult and ComplEx: (h ⊙ r) · t."""
    entities, relations = tables
    entity_gradients, relation_gradients = gradients
    count = rows.candidates.shape[1]
    query = np.empty(entities.shape[1], np.float32)
    query_gradient = np.empty_like(query)
    scores = np.empty(count, np.float32)
    slopes = np.empty(count, np.float32)
    for row in range(len(rows.entities)):
        following = min(row + 1, len(rows.entities) - 1)
        head = entities[rows.entities[row]]
        relation = relations[rows.relations[row]]

        query[:] = 0
        _add_product(query, head, relation, is_complex, False)
        _fetch(entity_gradients, rows.entities[row])
        for j in range(count):
            _fetch(entity_gradients, rows.candidates[row, j])
            scores[j] = _dot(query, entities[rows.candidates[row, j]])
        _slopes(loss, scores, rows.false[row], slopes)

        query_gradient[:] = 0
        _fetch(entities, rows.entities[following])
        for j in range(count):
            _fetch(entities, rows.candidates[following, j])
            _add(query_gradient, slopes[j], entities[rows.candidates[row, j]])
            _add(entity_gradients[rows.candidates[row, j]], slopes[j], query)
        _add_product(entity_gradients[rows.entities[row]], query_gradient, relation, is_complex, True)
        _add_product(relation_gradients[rows.relations[row]], query_gradient, head, is_complex, True)


@vectorised
def distance_rows(rows: Rows, loss: Loss, tables: Tables, gradients: Tables, projected: bool) -> None:
    """TransE: −‖(h − t) + d‖². If `projected`, TransH, where h − t first loses its part along the normal w."""
    entities, relations = tables
    entity_gradients, relation_gradients = gradients
    width = entities.shape[1]
    count = rows.candidates.shape[1]
    residuals = np.empty((count, width), np.float32)
    along = np.zeros(count, np.float32)
    scores = np.empty(count, np.float32)
    slopes = np.empty(count, np.float32)
    for row in range(len(rows.entities)):
        following = min(row + 1, len(rows.entities) - 1)
        head = entities[rows.entities[row]]
        translation = relations[rows.relations[row], :width]
        normal = relations[rows.relations[row], width:]
        normal_square = max(_dot(normal, normal), 1e-24)

        _fetch(entities, rows.entities[following])
        _fetch(relations, rows.relations[following])
        for j in range(count):
            _fetch(entities, rows.candidates[following, j])
            tail = entities[rows.candidates[row, j]]
            residual = residuals[j]
            for k in range(width):
                residual[k] = head[k] - tail[k]
            if projected:
                along[j] = _dot(residual, normal) / normal_square
                _add(residual, -along[j], normal)
            _add(residual, 1, translation)
            scores[j] = -_dot(residual, residual)
        _slopes(loss, scores, rows.false[row], slopes)

        relation_gradient = relation_gradients[rows.relations[row]]
        for j in range(count):
            if slopes[j] == 0:
                continue
            scale = -2 * slopes[j]
            residual = residuals[j]
            _add(relation_gradient[:width], scale, residual)
            if projected:
                lift = _dot(residual, normal) / normal_square
                _add(residual, -lift, normal)
                # Turning w moves the residual by way of both vectors that it projects. Its length changes nothing.
                normal_gradient = relation_gradient[width:]
                _add(normal_gradient, -scale * along[j], residual)
                _add(normal_gradient, -scale * lift, head)
                _add(normal_gradient, scale * lift, entities[rows.candidates[row, j]])
                _add(normal_gradient, scale * lift * along[j], normal)
            _add(entity_gradients[rows.entities[row]], scale, residual)
            _add(entity_gradients[rows.candidates[row, j]], -scale, residual)
