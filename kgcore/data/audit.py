"""What to know about a graph before training on it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from kgcore.data.assemble import Repeat, fact_keys
from kgcore.data.graph import SPLITS, Graph, Labels, among
from kgcore.data.joins import find_joins
from kgcore.data.load import DEFAULTS, Source, load_counting
from kgcore.data.options import ImportOptions
from kgcore.data.wording import counted, quoted
from kgcore.progress import Progress, Step, silent

# A few reversed facts are natural. Above this share they flatter every metric.
LEAKY = 0.05
# The two bytes of an accented letter, each taken for a character of cp1252.
MISREAD_UTF8 = re.compile("Ã[\xa0-\xbf€‚„…†‡ˆ‰Š‹ŒŽ–—˜™š›œžŸ]")


@dataclass(frozen=True)
class Finding:
    key: str
    count: int
    text: str
    level: Literal["info", "warning"]


@dataclass(frozen=True, eq=False)
class Audit:
    """`findings` holds only what was found, warnings first. Text coverage is always among them."""

    graph: Graph
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]  # the graph's notes, less those that a finding repeats

    def to_dict(self) -> dict[str, Any]:
        graph = self.graph
        return {
            "name": graph.name,
            "entities": len(graph.entities),
            "relations": len(graph.relations),
            "triples": {split: len(graph.facts(split)) for split in SPLITS},
            "target": None if graph.target is None else graph.relations.ids[graph.target],
            "findings": [asdict(finding) for finding in self.findings],
            "notes": list(self.notes),
            "credit": graph.credit,
        }


def inspect(source: Source, options: ImportOptions = DEFAULTS, progress: Progress = silent) -> Audit:
    graph, repeats = load_counting(source, options, progress)
    progress(Step("Auditing"))
    return of_graph(graph, repeats)


def of_graph(graph: Graph, repeats: Sequence[Repeat] = ()) -> Audit:
    findings = [
        *map(_repeated, repeats),
        *_denied(graph),
        *_inverses(graph),
        *_joins(graph),
        *_unseen(graph),
        *_lookalikes(graph.entities, "entity"),
        *_lookalikes(graph.relations, "relation"),
        *_garbled(graph.entities),
        _coverage(graph.entities),
    ]
    said = set(map(str, repeats))
    notes = tuple(note for note in graph.notes if note not in said)
    return Audit(graph, tuple(sorted(findings, key=lambda finding: finding.level == "info")), notes)


def _repeated(repeat: Repeat) -> Finding:
    if repeat.split == repeat.kept:
        return Finding(f"duplicates_{repeat.split}", repeat.count, str(repeat), "info")
    text = f"{repeat} Left in, known facts would inflate the metrics."
    return Finding(f"{repeat.split}_in_{repeat.kept}", repeat.count, text, "warning")


def _denied(graph: Graph) -> Iterator[Finding]:
    if not graph.denied:
        return
    text = f"Kept {counted(len(graph.denied), 'denied fact')} apart. Nothing learns from them, or suggests them."
    yield Finding("denied", len(graph.denied), text, "info")
    entities, relations = graph.entities.position, graph.relations.position
    known = [(h, r, t) for h, r, t in graph.denied if h in entities and r in relations and t in entities]
    rows = np.array([(entities[h], relations[r], entities[t]) for h, r, t in known], np.int64).reshape(-1, 3)
    facts = np.concatenate([graph.facts(split) for split in SPLITS])
    sizes = len(entities), len(relations)
    if (stated := np.isin(fact_keys(rows, *sizes), fact_keys(facts, *sizes))).any():
        example = quoted([" ".join(known[stated.argmax()])])
        disputed = counted(int(stated.sum()), "fact")
        text = f"One row states and another denies {disputed}, such as {example}. Stating wins."
        yield Finding("stated_and_denied", int(stated.sum()), text, "warning")


def _inverses(graph: Graph) -> Iterator[Finding]:
    """Held-out facts whose two entities train links the other way round, by any relation."""
    held, entities = np.concatenate([graph.valid, graph.test]), len(graph.entities)
    reversed_pairs = np.sort(graph.train[:, 2] * entities + graph.train[:, 0])
    leaked = held[among(held[:, 0] * entities + held[:, 2], reversed_pairs)]
    if len(leaked):
        counts, share = np.bincount(leaked[:, 1]), len(leaked) / len(held)
        most = [graph.relations.names[r] for r in np.argsort(-counts, kind="stable")[:3] if counts[r]]
        text = (
            f"Train holds the inverse of {counted(len(leaked), 'held-out fact')} ({share:.1%}), most of all in "
            f"{quoted(most)}. A model can answer these by reading a training fact backwards."
        )
        yield Finding("inverse_leakage", len(leaked), text, "warning" if share > LEAKY else "info")


def _joins(graph: Graph) -> Iterator[Finding]:
    names = [f'"{name}"' for name in graph.relations.names]
    names += [f"{name} backwards" for name in names]
    if joins := find_joins(graph):
        listed = "; ".join(f"{names[j.relation]} is {names[j.first]}, then {names[j.second]}" for j in joins[:3])
        text = (
            f"Found {counted(len(joins), 'relation')} that a join of two others reproduces: {listed}"
            f"{'; and more' if len(joins) > 3 else ''}. Predicting such a relation finds nothing new."
        )
        yield Finding("joins", len(joins), text, "warning")


def _unseen(graph: Graph) -> Iterator[Finding]:
    trained = np.bincount(graph.train[:, 1], minlength=len(graph.relations))
    for split in SPLITS[1:]:
        facts = graph.facts(split)
        for key, noun, labels, seen, named in (
            ("entities", "entity", graph.entities, graph.degrees, facts[:, ::2]),
            ("relations", "relation", graph.relations, trained, facts[:, 1:2]),
        ):
            missing = seen[named] == 0
            if unseen := [labels.names[position] for position in np.unique(named[missing])]:
                text = (
                    f"Train never names {counted(len(unseen), f'{split} {noun}')} ({quoted(unseen, 3)}). The metrics "
                    f"keep the {counted(missing.any(axis=1).sum(), 'fact')} concerned, which the base model must guess."
                )
                yield Finding(f"unseen_{split}_{key}", len(unseen), text, "warning")


def _lookalikes(labels: Labels, noun: str) -> Iterator[Finding]:
    first: dict[str, str] = {}
    alike = []
    for id_ in labels.ids:
        plain = " ".join(unicodedata.normalize("NFKC", id_).casefold().split()).rstrip(".")
        if first.setdefault(plain, id_) != id_:
            alike.append((first[plain], id_))
    if alike:
        text = (
            f"Kept apart {counted(len(alike), f'{noun} id')} differing from another only in letter case, spacing, "
            f"width or a final period, such as {quoted(alike[0])}. If they mean the same, spell them alike."
        )
        yield Finding(f"lookalike_{noun}_ids", len(alike), text, "warning")


def _garbled(entities: Labels) -> Iterator[Finding]:
    if garbled := [name for name in entities.names if not name.isascii() and MISREAD_UTF8.search(name)]:
        text = (
            f"Found {counted(len(garbled), 'name')} such as {quoted(garbled[:1])}, where UTF-8 seems to have been "
            "read in another encoding. Save all files as UTF-8, and leave the encoding unset."
        )
        yield Finding("garbled", len(garbled), text, "warning")


def _coverage(entities: Labels) -> Finding:
    described, typed = sum(map(bool, entities.descriptions)), sum(map(bool, entities.types))
    named = sum(name != id_ for name, id_ in zip(entities.names, entities.ids, strict=True))
    text = (
        f"Of {counted(len(entities), 'entity')}: {described:,} with a description, "
        f"{named:,} with a name other than the id, {typed:,} with a type."
    )
    return Finding("described", described, text, "info")
