"""The weights of the sum: one value each, and for the prototypes' one for each relation."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from kgcore.errors import UserError
from kgcore.signals import SIGNAL_OF, WEIGHTS

Values = dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]


class Weights(BaseModel):
    """A weight that is not listed is zero. `relations` is keyed by relation id, and overrides `shared`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shared: Values = {}
    relations: dict[str, Values] = {}

    @field_validator("shared", "relations")
    @classmethod
    def _on_their_sliders(cls, given: dict[str, Any], info: Any) -> dict[str, Any]:
        for values in [given] if info.field_name == "shared" else given.values():
            for key, value in values.items():
                if key not in WEIGHTS:
                    raise ValueError(f"there is no weight called {key!r}; choose from {', '.join(WEIGHTS)}")
                if value > WEIGHTS[key].most:
                    raise ValueError(f"{key} must lie between 0 and {WEIGHTS[key].most:g}")
        return given

    @classmethod
    def read(cls, source: str | bytes | dict[str, Any]) -> "Weights":
        """From JSON or a dictionary that a user gave."""
        try:
            return cls.model_validate(source) if isinstance(source, dict) else cls.model_validate_json(source)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise UserError(
                f"These weights cannot be used ({where or 'top level'}: {first['msg'].removeprefix('Value error, ')})."
            ) from None

    def of(self, relation_id: str) -> dict[str, float]:
        return self.shared | self.relations.get(relation_id, {})

    def edited(self, edits: "Weights") -> "Weights":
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
        return {SIGNAL_OF[key] for values in (self.shared, *self.relations.values()) for key, v in values.items() if v}


ZERO = Weights()
