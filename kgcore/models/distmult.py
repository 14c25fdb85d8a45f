"""DistMult (Yang et al. 2014): equation 2 of the prototype paper."""

from kgcore.models.function import Array, ScoreFunction, dot


class DistMult(ScoreFunction):
    title = "DistMult"
    formula = r"\textstyle\sum_k h_k r_k t_k"
    family = "product"

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        return dot(entities * relations, candidates)

    def reverse(self, relations: Array) -> Array:
        return relations

    def relation_query(self, heads: Array, tails: Array) -> Array:
        return heads * tails
