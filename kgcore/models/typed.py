"""TypeDM and TypeComplEx (Jain et al. 2018): the logarithm of equations 6 and 7 of the prototype paper.

An entity is its base vector, then its type u. A relation is its base vector, then the types v and w that it expects
of its head and its tail.
"""

from typing import ClassVar

from kgcore.models.complex import ComplEx
from kgcore.models.distmult import DistMult
from kgcore.models.function import Array, ScoreFunction, dot, halves, join, library, log_sigmoid

TYPE_DIMENSIONS = 19


def _parts(vectors: Array, types: int) -> tuple[Array, Array]:
    return vectors[..., : -types * TYPE_DIMENSIONS], vectors[..., -types * TYPE_DIMENSIONS :]


class Typed(ScoreFunction):
    inner: ClassVar[ScoreFunction]
    formula = r"\log\big[\sigma(f(h, r, t))\,\sigma(u_h \cdot v_r)\,\sigma(u_t \cdot w_r)\big]"
    family = "typed"

    def widths(self, dimensions: int) -> tuple[int, int]:
        entity, relation = self.inner.widths(dimensions)
        return entity + TYPE_DIMENSIONS, relation + 2 * TYPE_DIMENSIONS

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        head, head_type = _parts(entities, 1)
        tail, tail_type = _parts(candidates, 1)
        relation, expected = _parts(relations, 2)
        of_head, of_tail = halves(expected)
        scores = log_sigmoid(self.inner.scores(head, relation, tail)) + log_sigmoid(dot(of_tail, tail_type))
        scores += log_sigmoid(library(head).linalg.vecdot(head_type, of_head))[..., None]
        return scores

    def reverse(self, relations: Array) -> Array:
        relation, expected = _parts(relations, 2)
        of_head, of_tail = halves(expected)
        return join(self.inner.reverse(relation), of_tail, of_head)


class TypeDM(Typed):
    title = "TypeDM"
    inner = DistMult()


class TypeComplEx(Typed):
    title = "TypeComplEx"
    inner = ComplEx()
