"""From what the readers found to a numbered `Graph` in which no fact stands twice."""

from dataclasses import dataclass

import numpy as np

from kgcore.data import limits
from kgcore.data.graph import SPLITS, Graph, Ints, Labels, among
from kgcore.data.names import entity_name, relation_names, types_in_ids
from kgcore.data.parts import ENDS, MIDDLE, Attributes, Facts, Parts
from kgcore.data.wording import counted
from kgcore.errors import UserError

NO_TEXT = Attributes()


@dataclass(frozen=True)
class Repeat:
    """`count` facts were removed from `split` because they stand in `kept`, which may be the same split."""

    split: str
    kept: str
    count: int

    def __str__(self) -> str:
        if self.split == self.kept:
            return f"Removed {counted(self.count, 'duplicate')} from {self.split}."
        return f"Removed {counted(self.count, f'{self.split} fact')} that {self.kept} also holds."


def assemble(parts: Parts, described_only: bool = False) -> tuple[Graph, list[Repeat]]:
    """Ids are sorted, with those that only test names last: neither row order nor test can change what is learned."""
    if not any(len(facts.codes) for facts in parts.facts.get("train", [])):
        raise UserError(f"{parts.name} holds no facts to train on. Give rows of head, relation and tail.")
    ids = [id_ for group in _ordered(parts, ENDS) for id_ in group]
    entities = _entities(parts, _keep_described(parts, ids) if described_only else ids)
    relations = _relations(parts, *_ordered(parts, MIDDLE))
    limits.check_counts(parts.name, len(entities), len(relations))
    splits, repeats = [], []
    earlier: dict[str, Ints] = {}
    for split in SPLITS:
        numbered = [_numbered(facts, entities, relations) for facts in parts.facts.get(split, [])]
        rows = np.concatenate([np.empty((0, 3), dtype=np.int64), *numbered])
        keys, first = np.unique(fact_keys(rows, len(entities), len(relations)), return_index=True)
        repeats.append(Repeat(split, split, len(rows) - len(keys)))
        for kept, known in earlier.items():
            repeated = among(keys, known)
            repeats.append(Repeat(split, kept, int(repeated.sum())))
            keys, first = keys[~repeated], first[~repeated]
        earlier[split] = keys
        splits.append(rows[np.sort(first)])
    repeats = [repeat for repeat in repeats if repeat.count]
    notes = (*dict.fromkeys(parts.notes), *map(str, repeats))
    denied = tuple(sorted({triple for facts in parts.denied for triple in facts.triples()}))
    train, valid, test = splits
    graph = Graph(parts.name, entities, relations, train, valid, test, notes=notes, credit=parts.credit, denied=denied)
    return graph, repeats


def fact_keys(facts: Ints, entities: int, relations: int) -> Ints:
    """One number for each fact, which sorts by head, then relation, then tail."""
    return (facts[:, 0] * relations + facts[:, 1]) * entities + facts[:, 2]


def _keep_described(parts: Parts, ids: list[str]) -> list[str]:
    """A described entity stays a candidate even if it loses all its facts, as in the text paper's FB15k."""
    kept, dropped = [id_ for id_ in ids if parts.entities.get(id_, NO_TEXT).description], 0
    for tables in parts.facts.values():
        for index, facts in enumerate(tables):
            described = np.array([bool(parts.entities.get(id_, NO_TEXT).description) for id_ in facts.words], bool)
            keep = described[facts.codes[:, ENDS]].all(axis=1)
            tables[index] = Facts(facts.words, facts.codes[keep])
            dropped += int((~keep).sum())
    if not parts.ids(ENDS, ["train"]):
        raise UserError(
            f"--described-only leaves no facts of {parts.name}. "
            'Turn it off, or add an entities table with a "description" column.'
        )
    if dropped:
        without = counted(len(ids) - len(kept), "entity")
        parts.notes.append(f"Left out {without} without a description, and with them {counted(dropped, 'fact')}.")
    return kept


def _ordered(parts: Parts, columns: slice) -> tuple[list[str], list[str]]:
    learned = parts.ids(columns, ["train", "valid"])
    return sorted(learned), sorted(parts.ids(columns, ["test"]) - learned)


def _entities(parts: Parts, ids: list[str]) -> Labels:
    texts = [parts.entities.get(id_, NO_TEXT) for id_ in ids]
    if not any(text.type for text in texts) and (types := types_in_ids(ids)):
        texts = [text._replace(type=type_) for text, type_ in zip(texts, types, strict=True)]
    return _labels(ids, [text.name or entity_name(id_) for id_, text in zip(ids, texts, strict=True)], texts)


def _relations(parts: Parts, learned: list[str], test_only: list[str]) -> Labels:
    names: dict[str, str] = {}
    for ids in (learned, test_only):
        names |= {id_: name for id_ in ids if (name := parts.relations.get(id_, NO_TEXT).name)}
        unnamed = [id_ for id_ in ids if id_ not in names]
        names |= dict(zip(unnamed, relation_names(unnamed, [*names, *names.values()]), strict=True))
    ids = learned + test_only
    return _labels(ids, [names[id_] for id_ in ids], [parts.relations.get(id_, NO_TEXT) for id_ in ids])


def _labels(ids: list[str], names: list[str], texts: list[Attributes]) -> Labels:
    synonyms = {id_: text.synonyms for id_, text in zip(ids, texts, strict=True) if text.synonyms}
    return Labels(ids, names, [text.description for text in texts], [text.type for text in texts], synonyms)


def _numbered(facts: Facts, entities: Labels, relations: Labels) -> Ints:
    rows = np.empty(facts.codes.shape, dtype=np.int64)
    for columns, position in ((ENDS, entities.position), (MIDDLE, relations.position)):
        rows[:, columns] = np.array([position.get(word, -1) for word in facts.words])[facts.codes[:, columns]]
    return rows
