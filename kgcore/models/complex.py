"""ComplEx (Trouillon et al. 2016): equation 3 of the prototype paper. A vector is its real half, then its imaginary."""

from kgcore.models.function import Array, ScoreFunction, dot, halves, join, library


def times(left: Array, right: Array) -> Array:
    a, b = halves(left)
    c, d = halves(right)
    return join(a * c - b * d, a * d + b * c)


def conjugate(vectors: Array) -> Array:
    real, imaginary = halves(vectors)
    return join(real, -imaginary)


class ComplEx(ScoreFunction):
    title = "ComplEx"
    formula = r"\textstyle\mathrm{Re}\sum_k h_k r_k \bar t_k"
    family = "product"

    def widths(self, dimensions: int) -> tuple[int, int]:
        return super().widths(dimensions + dimensions % 2)

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        # Re⟨q, t̄⟩ is the plain dot product of the stacked halves.
        return dot(times(entities, relations), candidates)

    def reverse(self, relations: Array) -> Array:
        return conjugate(relations)

    def moduli(self, vectors: Array) -> Array:
        modulus = library(vectors).hypot(*halves(vectors))
        return join(modulus, modulus)

    def relation_query(self, heads: Array, tails: Array) -> Array:
        return times(conjugate(heads), tails)
