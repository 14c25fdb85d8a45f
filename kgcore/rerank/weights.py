"""The weights of the sum: one value each, and for the prototypes' one for each relation."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kgcore.errors import UserError, first_problem
from kgcore.signals.registry import SIGNAL_OF, SIGNALS, WEIGHTS

Values = dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]


class Weights(BaseModel):
    """A weight that is not listed is zero. `relations` is keyed by relation id, and overrides `shared`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shared: Values = {}
    relations: dict[str, Values] = {}

    @classmethod
    def read(cls, source: str | bytes | dict[str, Any]) -> Weights:
        """From JSON or a dictionary that a user gave. Each weight must exist, and lie on its slider."""
        try:
            weights = cls.model_validate(source) if isinstance(source, dict) else cls.model_validate_json(source)
        except ValidationError as error:
            raise UserError(f"These weights cannot be used ({first_problem(error)}).") from None
        for key, value in weights._items():
            if key not in WEIGHTS:
                raise UserError(
                    f"These weights cannot be used: there is no weight called {key!r}, only {', '.join(WEIGHTS)}."
                )
            if value > WEIGHTS[key].most:
                raise UserError(f"These weights cannot be used: {key} must lie between 0 and {WEIGHTS[key].most:g}.")
        return weights

    def _items(self) -> Iterator[tuple[str, float]]:
        for values in (self.shared, *self.relations.values()):
            yield from values.items()

    def only(self, signals: Collection[str]) -> Weights:
        """Without the weights of any other signal."""

        def kept(values: Values) -> Values:
            return {key: value for key, value in values.items() if SIGNAL_OF.get(key) in signals}

        relations = {id_: own for id_, values in self.relations.items() if (own := kept(values))}
        return Weights.model_construct(shared=kept(self.shared), relations=relations)

    def installed(self) -> Weights:
        """Saved weights may belong to a signal that is not installed here."""
        return self.only(SIGNALS)

    def of(self, relation_id: str) -> dict[str, float]:
        return self.shared | self.relations.get(relation_id, {})

    def edited(self, edits: Weights) -> Weights:
        """These, with `edits` on top. A shared value there replaces every relation's own."""
        relations = {
            id_: {key: value for key, value in self.relations.get(id_, {}).items() if key not in edits.shared}
            | edits.relations.get(id_, {})
            for id_ in self.relations | edits.relations
        }
        kept = {id_: values for id_, values in relations.items() if values}
        return Weights.model_construct(shared=self.shared | edits.shared, relations=kept)

    def signals(self) -> set[str]:
        """Those with a weight above zero somewhere."""
        return {SIGNAL_OF[key] for key, value in self._items() if value and key in SIGNAL_OF}


ZERO = Weights()
