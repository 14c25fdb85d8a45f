"""The demo graph: an atlas of the named things in WordNet 3.0."""

import hashlib
from typing import NamedTuple

import numpy as np

from kgcore.data.graph import Graph, Labels
from kgcore.data.wordnet import nouns_file

CREDIT = "WordNet 3.0, © 2006 Princeton University."
HELD_OUT = 800

# WordNet's lexicographer files, by number, as the coarse kinds that the atlas uses.
KINDS = {"04": "event", "11": "event", "06": "structure", "10": "work", "14": "group", "15": "place"} | {
    "17": "natural feature",
    "18": "person",
    "28": "period",
}
# Pointer symbol → relation by the head's kind; None stands for every other kind.
LINKS: dict[str, dict[str | None, str]] = {
    "@i": {"person": "person is a", "place": "place is a", "natural feature": "natural feature is a"}
    | {"event": "event is a", None: "thing is a"},
    "#p": {"place": "place located in", "natural feature": "natural feature located in", None: "part of"},
    "#m": {None: "member of"},
    ";r": {None: "associated with region"},
    ";c": {None: "belongs to topic"},
}


class Synset(NamedTuple):
    name: str
    gloss: str
    kind: str
    links: list[tuple[str, str]]


def demo_graph() -> Graph:
    nouns = nouns_file()
    synsets = {line[:8].decode(): _parse(line) for line in nouns.splitlines() if b" @i " in line}
    facts = {
        (head, LINKS[symbol].get(synset.kind, LINKS[symbol][None]), tail)
        for head, synset in synsets.items()
        for symbol, tail in synset.links
    }
    for id_ in {tail for _, _, tail in facts} - synsets.keys():
        # A synset's id is its byte offset in the file.
        synsets[id_] = _parse(nouns[int(id_) : nouns.index(b"\n", int(id_))])
    ids = sorted(synsets)
    names, glosses, kinds, _ = zip(*(synsets[id_] for id_ in ids), strict=True)
    entities = Labels(ids, names, glosses, kinds)
    relations = Labels.bare(sorted({relation for _, relation, _ in facts}))
    # The shipped weights depend on this split, so its order comes from a hash and not from a library's generator.
    ordered = sorted(facts, key=lambda fact: hashlib.sha256(" ".join(fact).encode()).digest())
    rows = [(entities.position[h], relations.position[r], entities.position[t]) for h, r, t in ordered]
    held = _hold_out(rows)
    table = np.array(rows, dtype=np.int64)
    train = np.delete(table, held, axis=0)
    return Graph("WordNet atlas", entities, relations, train, table[held[::2]], table[held[1::2]], credit=CREDIT)


def _hold_out(rows: list[tuple[int, int, int]]) -> list[int]:
    """The first rows that leave both their entities in train and whose pair is linked only once."""
    degrees = np.bincount(np.array(rows)[:, ::2].ravel()).tolist()
    pairs = np.sort(np.array(rows)[:, ::2], axis=1) @ np.array([len(degrees), 1])
    _, pair, links = np.unique(pairs, return_inverse=True, return_counts=True)
    held: list[int] = []
    for index, (head, _, tail) in enumerate(rows):
        if len(held) < 2 * HELD_OUT and links[pair[index]] == 1 and min(degrees[head], degrees[tail]) > 1:
            held.append(index)
            degrees[head] -= 1
            degrees[tail] -= 1
    return held


def is_demo(graph: Graph) -> bool:
    """Without reading WordNet for a graph that plainly is not."""
    return graph.credit == CREDIT and graph.fingerprint == demo_graph().fingerprint


def _parse(line: bytes) -> Synset:
    record, _, gloss = line.decode().partition("|")
    fields = record.split()
    words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
    pointers = fields[5 + 2 * len(words) :]
    links = [
        (symbol, target)
        for symbol, target, part_of_speech in zip(pointers[::4], pointers[1::4], pointers[2::4], strict=True)
        if symbol in LINKS and part_of_speech == "n"
    ]
    kind = KINDS.get(fields[1], "other")
    # People are listed by surname first, and "Albert Einstein" says more than "Einstein".
    name = next((word for word in words if kind == "person" and word.endswith("_" + words[0])), words[0])
    return Synset(name.replace("_", " "), gloss.strip(), kind, links)
