"""Generated graphs of any size, with skewed degrees and a structure that a model can learn."""

import numpy as np

from kgcore.data.graph import Graph, Ints, Labels
from kgcore.errors import UserError

TYPES = ("person", "place", "work", "group", "event", "topic")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
NOISE = 0.03


def synthetic_graph(
    entities: int, relations: int, facts: int, seed: int = 0, held_out: int = 5000, text: bool = False
) -> Graph:
    """`facts` distinct facts, of which valid and test get `held_out` each, or a tenth if that is fewer.

    Entities fall into communities and types. A relation leads from one type to another, within a community or into
    the next. With `text`, descriptions give away both. Held-out entities are all in train.
    """
    if min(entities - 1, relations, facts) < 1 or facts > entities * (entities - 1) * relations // 2:
        raise UserError(f"{entities:,} entities and {relations:,} relations cannot carry {facts:,} distinct facts.")
    rng = np.random.default_rng(seed)
    # Groups are sized so that the structure has room for about three times the facts asked for.
    size = min(entities, max(4, round(entities**0.5 / 2)))
    types = int(np.clip(entities * size * relations // (3 * facts), 1, min(len(TYPES), max(1, entities // size // 4))))
    size = min(entities // types, max(size, -(-3 * facts * types // (entities * relations))))
    communities = max(1, entities // (size * types))
    rows = _draw(rng, entities, relations, facts, types, communities)

    # Each entity's and relation's first fact stays in train.
    keep = np.zeros(facts, dtype=bool)
    for column, count in enumerate((entities, relations, entities)):
        first = np.full(count, facts)
        np.minimum.at(first, rows[:, column], np.arange(facts))
        keep[first[first < facts]] = True
    held = np.flatnonzero(~keep)[::-1][: 2 * min(held_out, facts // 10)]

    ids = [f"e{index}" for index in range(entities)]
    kinds = [TYPES[index % types] for index in range(entities)]
    names, descriptions = ids, [""] * entities
    if text:
        names = [_word(index).title() for index in range(entities)]
        descriptions = [f"a {kinds[i]} of the {_word(i // types % communities)} circle" for i in range(entities)]
    return Graph(
        "synthetic",
        Labels(ids, names, descriptions, kinds),
        Labels.bare([f"r{index}" for index in range(relations)]),
        np.delete(rows, held, axis=0),
        rows[held[::2]],
        rows[held[1::2]],
    )


def _draw(rng: np.random.Generator, entities: int, relations: int, facts: int, types: int, communities: int) -> Ints:
    """Entity e has type e % types and lies in community e // types % communities; low numbers are the popular ones."""
    head_type = np.arange(relations) % types
    tail_type = rng.integers(types, size=relations)
    shift = (rng.random(relations) < 0.3).astype(np.int64)

    def member(community: Ints, type_: Ints, skew: float) -> Ints:
        group, groups = community * types + type_, communities * types
        members = (entities - group + groups - 1) // groups
        return group + groups * (members * rng.random(len(group)) ** skew).astype(np.int64)

    keys, noise = np.empty(0, dtype=np.int64), NOISE
    while len(keys) < facts:
        count = int(1.3 * (facts - len(keys))) + 16
        relation = (relations * rng.random(count) ** 1.5).astype(np.int64)
        community = (communities * rng.random(count) ** 1.5).astype(np.int64)
        head = member(community, head_type[relation], 1.2)
        tail = member((community + shift[relation]) % communities, tail_type[relation], 2.5)
        # Stray links favour a few hubs, as countries and genres draw links in real graphs.
        stray = np.flatnonzero(rng.random(count) < noise)
        tail[stray] = entities * rng.random(len(stray)) ** 6
        if noise > 0.5:
            head[stray], tail[stray] = rng.integers(entities, size=(2, len(stray)))
        before = len(keys)
        keys = np.sort(np.concatenate([keys, ((head * relations + relation) * entities + tail)[head != tail]]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        if len(keys) - before < count // 10:  # the structure is nearly full
            noise = min(1.0, 2 * noise)
    keys = rng.permutation(keys)[:facts]
    return np.stack([keys // entities // relations, keys // entities % relations, keys % entities], axis=1)


def _word(number: int) -> str:
    number, word = number + len(SYLLABLES), ""
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word
