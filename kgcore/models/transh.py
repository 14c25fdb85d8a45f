"""TransH (Wang et al. 2014): TransE on a hyperplane. A relation is its translation d, then the plane's normal w."""

from kgcore.models.function import Array, ScoreFunction, closeness, dot, halves, join, library, squares


class TransH(ScoreFunction):
    title = "TransH"
    formula = r"-\lVert (h - w^\top h\,w) + d - (t - w^\top t\,w) \rVert_2^2"
    family = "distance"

    def widths(self, dimensions: int) -> tuple[int, int]:
        return dimensions, 2 * dimensions

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        xp = library(entities)
        translation, normal = halves(relations)
        normal = normal / xp.sqrt(squares(normal).clip(min=1e-24))[..., None]
        query = entities - xp.linalg.vecdot(entities, normal)[..., None] * normal + translation
        # With a = w·t and b = w·q, ‖q − (t − a w)‖² = ‖q − t‖² − (a − b)² + b²: no candidate is ever projected.
        lift = xp.linalg.vecdot(query, normal)[..., None]
        gap = dot(normal, candidates)
        gap -= lift
        scores = closeness(query, candidates)
        scores += gap * gap
        scores -= lift * lift
        return scores

    def reverse(self, relations: Array) -> Array:
        translation, normal = halves(relations)
        return join(-translation, normal)
