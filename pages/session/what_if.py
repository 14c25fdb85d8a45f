"""A visitor's what-if, as a `Change` that goes by ids alone: its parts, its bounds and its text in a link."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count

from pydantic import BaseModel, ConfigDict, ValidationError

from kgcore.data.change import Change, Fact
from kgcore.data.graph import Graph
from kgcore.data.parts import Attributes
from kgcore.data.wording import quoted
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex

NOTHING = Change()
MOST_FACTS = 50
MOST_ENTITIES = 10
LONGEST_NAME = 100
LONGEST_DESCRIPTION = 2000
UNNAMED = "Something new"


def assumed(change: Change, facts: Collection[Fact]) -> Change:
    """To assume a fact that was switched off is to switch it on again."""
    new = [fact for fact in facts if fact not in change.removed]
    return replace(change, added=_joined(change.added, new), removed=_less(change.removed, facts))


def switched_off(change: Change, facts: Collection[Fact]) -> Change:
    """To switch off a fact that was assumed is to take it back."""
    new = [fact for fact in facts if fact not in change.added]
    return replace(change, added=_less(change.added, facts), removed=_joined(change.removed, new))


def _joined(facts: Iterable[Fact], more: Iterable[Fact]) -> tuple[Fact, ...]:
    return tuple(dict.fromkeys([*facts, *more]))


def _less(facts: Iterable[Fact], gone: Collection[Fact]) -> tuple[Fact, ...]:
    return tuple(fact for fact in facts if fact not in gone)


def unused_id(graph: Graph) -> str:
    return next(id_ for number in count(1) if (id_ := f"new-{number}") not in graph.entities.position)


def with_text(change: Change, id_: str, text: Attributes) -> Change:
    return replace(change, entities={**change.entities, id_: text})


def described(change: Change, id_: str, description: str, graph: Graph) -> Change:
    """To give an entity of `graph` its own description, or none, is to take the edit back."""
    description = description.strip()
    own = graph.entities.position.get(id_)
    if own is not None and description in ("", graph.entities.descriptions[own].strip()):
        return without_text(change, id_, graph)
    return with_text(change, id_, change.entities.get(id_, Attributes())._replace(description=description))


def without_text(change: Change, id_: str, graph: Graph) -> Change:
    """An entity of `graph` gets its own description back. An invented one goes, and its facts with it."""
    entities = {other: text for other, text in change.entities.items() if other != id_}
    if id_ in graph.entities.position:
        return replace(change, entities=entities)
    return replace(change, entities=entities, added=tuple(fact for fact in change.added if id_ not in fact[::2]))


def inventions(change: Change, graph: Graph) -> Change:
    """Only the entities that `graph` lacks, with their facts."""
    entities = {id_: text for id_, text in change.entities.items() if id_ not in graph.entities.position}
    return Change(added=tuple(fact for fact in change.added if entities.keys() & fact[::2]), entities=entities)


def check(change: Change, graph: Graph) -> None:
    """That it is small, and names only what the graph has or what it invents itself."""
    if len(change.added) + len(change.removed) > MOST_FACTS:
        raise UserError(f"A what-if holds at most {MOST_FACTS} facts. For more, use: kgcore predict --with FILE")
    if len(change.entities) > MOST_ENTITIES:
        raise UserError(f"A what-if invents or edits at most {MOST_ENTITIES} entities.")
    for id_, text in change.entities.items():
        _check_text(id_, text, graph)
    present = graph.entities.position
    for fact in (*change.added, *change.removed):
        invented = change.entities if fact not in change.removed else {}
        absent = [end for end in fact[::2] if end not in present and end not in invented]
        if fact[1] not in graph.relations.position:
            absent.append(fact[1])
        if absent:
            raise UserError(f"This graph has nothing with the id {quoted(absent[:1])}.")
    if set(change.added) & set(change.removed):
        raise UserError("A fact cannot be both assumed and switched off.")


def _check_text(id_: str, text: Attributes, graph: Graph) -> None:
    if id_ not in graph.entities.position and not (text.name.strip() and 0 < len(id_.strip()) <= LONGEST_NAME):
        raise UserError(
            f"This graph has nothing with the id {quoted([id_])}. A new entity needs a short id and a name."
        )
    if len(text.name) > LONGEST_NAME:
        raise UserError(f"A name has at most {LONGEST_NAME} characters.")
    if len(text.description) > LONGEST_DESCRIPTION:
        raise UserError(f"A description has at most {LONGEST_DESCRIPTION:,} characters.")


def is_learned(graph: Graph, fact: Fact) -> bool:
    """Whether it is among the facts that a view of this graph learns from."""
    head, tail = (graph.entities.position.get(end) for end in fact[::2])
    relation = graph.relations.position.get(fact[1])
    if head is None or relation is None or tail is None:
        return False
    return FilterIndex.split_of(graph, head, relation, tail) == "train"


def fitted(change: Change, graph: Graph, whole: Graph) -> Change:
    """As much of it as a view of `graph` can take, which may lack facts, entities and relations of the `whole`."""
    added = tuple(fact for fact in change.added if fact[1] in graph.relations.position)
    removed = tuple(fact for fact in change.removed if is_learned(graph, fact))
    labels = whole.entities
    present = graph.entities.position
    entities = {id_: text for id_, text in change.entities.items() if id_ in present or id_ not in labels.position}
    for id_ in (end for fact in added for end in fact[::2] if end not in present and end in labels.position):
        own = labels.position[id_]
        edit = change.entities.get(id_, Attributes())
        entities[id_] = Attributes(labels.names[own], edit.description or labels.descriptions[own], labels.types[own])
    return Change(added, removed, entities)


class _Linked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    assume: tuple[Fact, ...] = ()
    without: tuple[Fact, ...] = ()
    text: dict[str, tuple[str, str]] = {}
    """A name and a description, by id."""


def to_text(change: Change) -> str:
    text = {id_: (own.name, own.description) for id_, own in change.entities.items()}
    return _Linked(assume=change.added, without=change.removed, text=text).model_dump_json(exclude_defaults=True)


def from_text(text: str) -> Change:
    try:
        linked = _Linked.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {quoted(['.'.join(map(str, first['loc']))])}" if first["loc"] else ""
        raise UserError(f"It is cut short or damaged{where}: {first['msg']}.") from None
    entities = {id_: Attributes(*own) for id_, own in linked.text.items()}
    return Change(_joined(linked.assume, ()), _joined(linked.without, ()), entities)
