"""The automatic split. It holds out facts the way that they go missing: at random, and mirror images together.

A ranker learns whatever sets held-out facts apart, so no fact is spared for being hard. An entity that loses all its
facts is one that the user's graph would not have had: see `Graph.orphans`.
"""

from dataclasses import replace

import numpy as np

from kgcore.data.assemble import fact_keys
from kgcore.data.graph import SPLITS, Graph, Ints, Mask
from kgcore.data.lots import LOTS, lots
from kgcore.data.mirrors import mirror_groups
from kgcore.data.options import ImportOptions
from kgcore.data.wording import counted
from kgcore.errors import UserError

SHARE = 0.1
MOST = 20_000
# Below this many facts, the 95% interval of an MRR is wider than about ±0.08.
FEW = 100
NEVER = LOTS
TRAIN, VALID, TEST = range(3)


def split(graph: Graph, options: ImportOptions, with_test: bool = True) -> Graph:
    """Fill valid from train, and `with_test` test too. With a target, only its facts and their mirrors are held out."""
    if options.cold_start and graph.target is None:
        raise UserError("--cold-start holds out an entity's facts of one relation. Name it with --target.")
    facts = graph.train[np.argsort(fact_keys(graph.train, len(graph.entities), len(graph.relations)))]
    targeted = np.ones(len(facts), bool) if graph.target is None else facts[:, 1] == graph.target
    total = int(targeted.sum())
    size = min(int(SHARE * total), MOST) if options.holdout is None else int(options.holdout * total + 1e-9)
    turns = _turns(facts, targeted, len(graph.relations), options)
    _keep_last(turns, facts[:, 1:2])
    if not with_test:
        # The user's own test facts may ask about any entity of their train.
        _keep_last(turns, facts[:, ::2])
    sides = 2 if with_test else 1
    side = _deal(turns, targeted, size, sides)
    unsplit = replace(graph, train=facts, split_here=SPLITS[1 : 1 + sides], cold_start=options.cold_start)
    result = replace(
        unsplit,
        train=facts[side == TRAIN],
        valid=facts[side == VALID],
        test=facts[side == TEST] if with_test else graph.test,
    )
    if not any(len(result.answerable_rows(name)) for name in result.split_here):
        result = unsplit
    return replace(result, split_seed=options.seed, notes=(*graph.notes, *_notes(result, options, size)))


def split_further(measured: Graph, current: Graph) -> Graph:
    """The `current` facts, of which those of `measured` keep their side. The others are dealt in the same shares."""
    sizes = len(current.entities), len(current.relations)
    facts = current.train
    keys = fact_keys(facts, *sizes)
    side = np.full(len(facts), -1)
    for number, name in enumerate(SPLITS):
        side[np.isin(keys, fact_keys(measured.facts(name), *sizes))] = number
    new = side < 0
    targeted = new if measured.target is None else new & (facts[:, 1] == measured.target)
    options = ImportOptions(seed=measured.split_seed, cold_start=measured.cold_start)
    turns = np.where(new, _turns(facts, targeted, sizes[1], options), NEVER)
    _keep_last(turns, facts[:, 1:2])
    held_out = len(measured.evaluation_triples("valid")) if measured.split_here else 0
    share = held_out / sum(len(measured.evaluation_triples(name)) for name in SPLITS)
    side[new] = _deal(turns, targeted, int(share * targeted.sum()), max(1, len(measured.split_here)))[new]
    train, valid, test = (facts[side == number] for number in (TRAIN, VALID, TEST))
    gone = len(measured.merged.train) - int((~new).sum())
    note = f"Since that split, {counted(int(new.sum()), 'fact')} came and {gone:,} went."
    labelled = replace(measured, entities=current.entities, relations=current.relations, notes=(*measured.notes, note))
    return replace(labelled, train=train, valid=valid, test=test, denied=current.denied)


def _turns(facts: Ints, targeted: Mask, relations: int, options: ImportOptions) -> Ints:
    """When each fact is held out: the lowest turns go first, and facts that share one go together."""
    group = mirror_groups(facts, relations, options.seed)
    drawn = lots(options.seed, *facts[group].T)
    if options.cold_start:
        cold = facts[:, 0 if options.cold_start == "head" else 2]
        remaining = facts[~np.isin(group, group[targeted])]
        drawn = np.where(np.isin(cold, remaining[:, ::2]), lots(options.seed, cold), NEVER)
    turns = np.full(len(facts), NEVER)
    np.minimum.at(turns, group[targeted], drawn[targeted])
    return turns[group]


def _keep_last(turns: Ints, owners: Ints) -> None:
    """Leave a fact in train for each of the `owners` [facts, columns]: the one whose turn comes last."""
    last = np.zeros(owners.max() + 1, np.int64)
    np.maximum.at(last, owners, turns[:, None])
    turns[np.isin(turns, last[owners])] = NEVER


def _deal(turns: Ints, targeted: Mask, size: int, sides: int) -> Ints:
    """Each fact's side, with about `size` targeted facts on each held-out one. What falls short is shared evenly."""
    free = np.flatnonzero(turns < NEVER)
    group = np.unique(turns[free], return_inverse=True)[1]
    weights = np.bincount(group, targeted[free]).astype(np.int64)
    reached = np.cumsum(weights)
    size = min(size, -(-int(weights.sum()) // sides))
    dealt = np.full(len(weights), TRAIN)
    start = 0
    for number in range(VALID, VALID + sides if size else 0):
        already = reached[start - 1] if start else 0
        end = int(np.searchsorted(reached, already + size)) + 1
        leaving_one_each = max(start + 1, len(weights) - (sides - number))
        end = min(end, leaving_one_each, len(weights))
        dealt[start:end] = number
        start = end
    side = np.full(len(turns), TRAIN)
    side[free] = dealt[group]
    return side


def _notes(graph: Graph, options: ImportOptions, size: int) -> list[str]:
    kind = "fact" if graph.target is None else f'"{graph.relations.names[graph.target]}" fact'
    counts = [len(graph.evaluation_triples(name)) for name in graph.split_here]
    with_test = "test" in graph.split_here
    lost = "Training and prediction work, but " + ("there are no metrics." if with_test else "nothing is tuned.")
    if options.holdout == 0:
        return [f"No fact was held out, as asked. {lost}"]
    if not size:
        return [f"There are too few {kind}s to hold any out. {lost} A larger --holdout may help."]
    if not any(counts):
        needs = " A cold start needs entities that other relations link too." if options.cold_start else ""
        return [f"No {kind} can be held out without orphaning an entity or a relation.{needs} {lost}"]
    held = f"{counted(counts[0], kind)} for valid" + (f" and {counts[1]:,} for test" if with_test else "")
    whole = f", each {options.cold_start} with all of its {kind}s" if options.cold_start else ""
    notes = [f"Held out {held}{whole} (split seed {options.seed})."]
    if mirrors := sum(len(graph.facts(name)) for name in graph.split_here) - sum(counts):
        notes.append(f"Also held out {counted(mirrors, 'fact')} of other relations that mirror them.")
    rows = sum(len(graph.evaluation_rows(name)) for name in graph.split_here)
    if misses := rows - sum(len(graph.answerable_rows(name)) for name in graph.split_here):
        notes.append(
            f"For {misses / rows:.0%} of the held-out queries, the answer is an entity with no other fact. A graph "
            "that lacked the fact would lack the entity too, so the metrics count these as misses."
        )
    if sum(counts) < size * len(counts):
        notes.append(f"The graph is too sparse to hold out {size * len(counts):,} {kind}s.")
    if min(counts) < FEW:
        notes.append(f"With fewer than {FEW} facts in a held-out split, tuning and metrics are rough.")
    return notes
