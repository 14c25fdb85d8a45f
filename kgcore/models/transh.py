"""TransH (Wang et al. 2014): TransE on a hyperplane. A relation is its translation d, then the plane's normal w."""

from kgcore.models.function import Array, ScoreFunction, closeness, dot, halves, join, library, squares


class TransH(ScoreFunction):
    title = "TransH"
    formula = r"-\lVert (h - w^\top h\,w) + d - (t - w^\top t\,w) \rVert_2^2"
    family = "distance"
    unit_normal = True

    def widths(self, dimensions: int) -> tuple[int, int]:
        return dimensions, 2 * dimensions

    def scores(self, entities: Array, relations: Array, candidates: Array) -> Array:
        xp = library(entities)
        translation, normal = halves(relations)
        if self.unit_normal:
            normal = normal / xp.sqrt(squares(normal).clip(min=1e-24))[..., None]
        query = entities - xp.linalg.vecdot(entities, normal)[..., None] * normal + translation
        # With a = w·t and b = w·q, ‖q − (t − a w)‖² = ‖q − t‖² + a (2b − a (2 − ‖w‖²)): no candidate is projected.
        along = dot(normal, candidates)
        lift = xp.linalg.vecdot(query, normal)[..., None]
        scores = closeness(query, candidates)
        scores -= along * (2 * lift - along * (2 - squares(normal))[..., None])
        return scores

    def reverse(self, relations: Array) -> Array:
        translation, normal = halves(relations)
        return join(-translation, normal)


class TransHFree(TransH):
    """With a normal of any length, as PyKEEN trains it."""

    title = "TransH (free normal)"
    unit_normal = False
