"""What lists of scores show of the held-out facts having shaped them, and how they are kept from gaining by it.

An honest list is a model's best few candidates. Evaluation code often leaves other kinds: with the right answer put in
where it was missing, or with the held-out facts taken out. A reranker learns either at once.
"""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import bdtrc

from kgcore.data.graph import Graph, Ints, Mask, Split
from kgcore.data.score_lists import ScoreLists, descending_keys
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.rerank.baselines import popularity, shared_neighbours

HELD_OUT: tuple[Split, ...] = ("valid", "test")
# Fewer lists or answers than this show nothing.
FEWEST = 20
# Answers count as filtered out where this many should stand out in the lists, and less than this share of them does.
FEWEST_EXPECTED = 8
FILTERED_SHARE = 0.03
# The share of lists that must have one length, for it to be the length that all were cut to.
USUAL = 0.9
# The last place is compared with this many before it.
PLACES = 4
# How seldom chance may crowd the last place so: in any lists, and in those that never lack an answer.
SURE = 1e-4
LIKELY = 0.05
# By how much more often than any entity a simple scorer likes the answers, and at most the sampled negatives.
CLEAR_LEAD = 0.1
NO_LEAD = 0.02
WITNESS_SCORES = 4_000_000
HONEST = "List each query's best candidates as the model scores them, with no regard to the held-out facts."


@dataclass(frozen=True, eq=False)
class _Answers:
    """Where the held-out answers of covered queries stand among their rivals, the candidates that are in no split."""

    rows: Ints
    in_test: Mask
    owners: Ints
    """The index of each one's list."""
    listed: Mask
    behind: np.ndarray
    """How many listed rivals score lower. One that ties counts half."""
    stands_out: Mask
    """Whether it is listed, and not at the lowest score of a list that has rivals."""
    chance: np.ndarray
    """The share of all its rivals that stand out."""
    rivals: Ints
    """How many are listed."""
    unlisted: Ints
    """How many are not."""


class _Study:
    """Lists, held against the graph's splits."""

    def __init__(self, graph: Graph, lists: ScoreLists) -> None:
        self.graph = graph
        self.lists = lists
        self.owners = lists.owners()
        self.held_out = {split: lists.are_facts(graph, graph.facts(split)) for split in HELD_OUT}
        is_answer = self.held_out["valid"] | self.held_out["test"]
        self.is_rival = ~is_answer & ~lists.are_facts(graph, graph.train)
        self.rivals = self._count(self.is_rival)
        self.unlisted = (len(graph.entities) - self._known() - self.rivals).clip(min=0)
        self.lowest = np.minimum.reduceat(np.where(self.is_rival, lists.values, np.inf), lists.starts[:-1])
        """Of each list's rivals."""
        at_the_end = is_answer & (lists.values <= self.lowest[self.owners])
        self.trailing = at_the_end & ((self.rivals > 0) & (self.unlisted > 0))[self.owners]
        """The answers at the end of a list that leaves some rival out."""
        self.answers = self._answers(np.flatnonzero(is_answer))

    def _count(self, entries: Mask) -> Ints:
        return np.bincount(self.owners[entries], minlength=len(self.lists))

    def _known(self) -> Ints:
        index = self.lists.index(self.graph, self.graph.directed(self.graph.merged.train))
        return np.bincount(index[index >= 0], minlength=len(self.lists))

    def _answers(self, entries: Ints) -> _Answers:
        graph = self.graph
        lists = self.lists
        valid, test = (rows[lists.covers(graph, rows)] for rows in map(graph.answerable_rows, HELD_OUT))
        rows = np.concatenate([valid, test])
        owners = lists.index(graph, rows)
        pairs = self.owners[entries] * len(graph.entities) + lists.entities[entries]
        _, found, own = np.intersect1d(owners * len(graph.entities) + rows[:, 2], pairs, return_indices=True)
        values = np.full(len(rows), -np.inf, np.float32)
        values[found] = lists.values[entries[own]]

        rivals = descending_keys(self.owners[self.is_rival], lists.values[self.is_rival])
        places = descending_keys(owners, values)
        ends = np.cumsum(self.rivals)[owners]
        above_lowest = self._count(self.is_rival & (lists.values > self.lowest[self.owners]))
        return _Answers(
            rows=rows,
            in_test=np.arange(len(rows)) >= len(valid),
            owners=owners,
            listed=values > -np.inf,
            behind=ends - (rivals.searchsorted(places) + rivals.searchsorted(places, "right")) / 2,
            stands_out=(values > self.lowest[owners]) | ((values > -np.inf) & (self.rivals[owners] == 0)),
            chance=(above_lowest / (self.rivals + self.unlisted).clip(min=1))[owners],
            rivals=self.rivals[owners],
            unlisted=self.unlisted[owners],
        )

    def lists_with(self, answers: Mask) -> Mask:
        return np.bincount(self.answers.owners[answers], minlength=len(self.lists)) > 0

    def are_filtered(self, own: Mask, others: Mask) -> bool:
        """Whether these answers are absent, though chance, or the `others` of the same kind, would have some there."""
        answers = self.answers
        as_others = own.sum() * answers.stands_out[others].mean() if others.sum() >= FEWEST else 0
        expected = max(answers.chance[own].sum(), as_others)
        return bool(expected >= FEWEST_EXPECTED and answers.stands_out[own].sum() <= FILTERED_SHARE * expected)

    def lengths_before_trailing(self) -> Ints:
        return self.lists.lengths - self._count(self.trailing)

    def first(self, length: int) -> Mask:
        return np.arange(len(self.owners)) - self.lists.starts[self.owners] < length

    def chance_of_crowded_end(self, own: Mask) -> float:
        """That honest lists would end in these answers so often: a model has no more of them last than just before."""
        answers = self.answers
        own = own & answers.listed & (answers.rivals > 0) & (answers.unlisted > 0)
        last = self.lists_with(own & (answers.behind < 1)).sum()
        if not last:
            return 1.0
        chances = []
        for places in (1, int(min(PLACES, np.median(answers.rivals[own])))):
            before = sum(self.lists_with(own & (answers.behind // 1 == 1 + place)).sum() for place in range(places))
            chances.append(bdtrc(last - 1, last + before, 1 / (1 + places)))
        return float(min(chances))

    def are_never_missed(self, own: Mask) -> bool:
        """Whether all of these answers are in their lists, though those leave out most candidates."""
        answers = self.answers
        short = own & (answers.unlisted > answers.rivals)
        return bool(short.sum() >= FEWEST and answers.listed[own].all())

    def far_down(self, own: Mask) -> int:
        """How many are in the last quarter of a short list. One that most of a relation's lists hold does not count."""
        answers = self.answers
        low = own & (answers.unlisted > answers.rivals) & (answers.behind <= answers.rivals / 4) & (answers.rivals > 0)
        count = len(self.graph.entities)
        relations = self.lists.queries(self.graph)[:, 1]
        pairs = np.sort(relations[self.owners] * count + self.lists.entities)
        wanted = answers.rows[low, 1] * count + answers.rows[low, 2]
        holders = pairs.searchsorted(wanted, "right") - pairs.searchsorted(wanted)
        return int((2 * holders < np.bincount(relations)[answers.rows[low, 1]]).sum())

    def rivals_look_drawn(self, own: Mask) -> bool:
        """Whether simple scorers like the answers, and yet like the listed rivals no more than the unlisted ones."""
        graph = self.graph
        answers = self.answers
        short = np.flatnonzero(own & (answers.unlisted > answers.rivals) & (answers.rivals > 0))
        if len(short) < FEWEST:
            return False
        rows = answers.rows[short[:: 1 + len(short) * len(graph.entities) // WITNESS_SCORES]]
        is_rival = np.ones((len(rows), len(graph.entities)), bool)
        is_rival[FilterIndex.up_to(graph, "test").pairs(rows[:, 0], rows[:, 1])] = False
        listed = is_rival & (self.lists.dense(graph, rows) > -np.inf)
        of_rivals, of_answers = [], []
        for witness in (popularity, shared_neighbours):
            liked = witness(graph)(rows[:, 0], rows[:, 1]) > 0
            usual = (liked & is_rival).sum(1) / is_rival.sum(1)
            of_rivals.append(((liked & listed).sum(1) / listed.sum(1) - usual).mean())
            of_answers.append((liked[np.arange(len(rows)), rows[:, 2]] - usual).mean())
        return bool(max(of_answers) > CLEAR_LEAD and max(of_rivals) < NO_LEAD)


def without_leaks(graph: Graph, lists: ScoreLists, what: str) -> tuple[ScoreLists, list[str]]:
    """The lists as they may be used, and a warning for each thing found. `what` names them, as in "The scores of X"."""
    study = _Study(graph, lists)
    warnings = []
    for check in (_filtered, _appended, _slipped_in, _reversed):
        lists, found = check(study)
        warnings += [f"{what} {sentence}" for sentence in found]
        if not len(lists):
            raise UserError(f"{warnings[-1]} That leaves no list.")
        study = study if lists is study.lists else _Study(graph, lists)
    return lists, warnings


def _filtered(study: _Study) -> tuple[ScoreLists, list[str]]:
    """A list that lacks a split's answers teaches nothing. Without its test answers, it would flatter validation."""
    answers = study.answers
    lists = study.lists
    shared = (study.lists_with(answers.in_test) & study.lists_with(~answers.in_test))[answers.owners]
    intact = lists.intact.copy()
    kept = np.ones(len(study.owners), bool)
    found = []
    for split, own in zip(HELD_OUT, (~answers.in_test, answers.in_test), strict=True):
        affected = next((own & kind for kind in (True, shared) if study.are_filtered(own & kind, ~own & kind)), None)
        if affected is None:
            continue
        holed = study.lists_with(affected)
        intact &= ~holed
        kept &= ~(study.held_out[split] & holed[study.owners])
        effect = "Nothing is tuned or learned on them."
        if split == "test":
            kept &= ~study.lists_with(affected & shared)[study.owners]
            effect = "Those answers count as misses, and any such list of a validation query is left out."
        found.append(f"lack the {split} answers in {counted(int(holed.sum()), 'list')}, as if filtered. {effect}")
    if not found:
        return lists, []
    return replace(lists, intact=intact).where(kept), [*found[:-1], f"{found[-1]} {HONEST}"]


def _appended(study: _Study) -> tuple[ScoreLists, list[str]]:
    """Lists of one length, but for held-out answers beyond it. Cutting those off gives back the honest lists."""
    lengths = study.lists.lengths[study.unlisted > 0]
    usual = int(study.lengths_before_trailing()[(study.unlisted > 0) & (study.rivals > 0)].max(initial=0))
    longer = int((lengths > usual).sum())
    if len(lengths) < FEWEST or not longer or not (lengths == usual).any() or (lengths >= usual).mean() < USUAL:
        return study.lists, []
    if study.trailing.any() and not study.rivals[(study.lists.lengths > usual) & (study.unlisted > 0)].any():
        # Answers took the rivals' places, and a list grew only once it had none left.
        return _without_last_place(study)
    kept = study.first(usual) | (study.unlisted == 0)[study.owners]
    return study.lists.where(kept), [
        f"had held-out answers added to {counted(longer, 'list')}, beyond the {usual:,} candidates that the others "
        "have. These were taken out again, so the figures are lower than the source's."
    ]


def _slipped_in(study: _Study) -> tuple[ScoreLists, list[str]]:
    """Answers that crowd the last place can be taken out. Those among sampled or rescored rivals cannot be told."""
    in_test = study.answers.in_test
    never_missed = np.zeros(len(in_test), bool)
    for own in (in_test, ~in_test):
        never_missed |= own & study.are_never_missed(own)
    if study.rivals_look_drawn(never_missed):
        raise _refusal("the other candidates are no likelier than any entity, as sampled negatives are")
    if any(study.chance_of_crowded_end(own) < SURE for own in (in_test, ~in_test, np.ones_like(in_test))):
        return _without_last_place(study)
    if not never_missed.any():
        return study.lists, []
    if study.chance_of_crowded_end(never_missed) < LIKELY:
        return _without_last_place(study)
    if (far_down := study.far_down(never_missed)) >= FEWEST:
        raise _refusal(f"{far_down:,} of those are in the last quarter of theirs")
    return study.lists, [
        "never lack a held-out answer, though they leave out most candidates. If the answers were slipped in before "
        "the model scored them, which the lists cannot show, then every figure is too high."
    ]


def _refusal(sign: str) -> UserError:
    return UserError(
        f"No list lacks a held-out answer, though {sign}. So the answers were slipped in, and no figure would hold. "
        f"{HONEST} If that is what they are, list more of them."
    )


def _without_last_place(study: _Study) -> tuple[ScoreLists, list[str]]:
    """All lists are cut alike. One that ends up shorter shows that its answers are unlisted, and must teach nothing.

    One that holds nothing but answers shows no honest candidate at all.
    """
    ending = np.unique(study.owners[study.trailing])
    before = study.lengths_before_trailing()
    length = int(np.bincount(before[ending]).argmax())
    kept = study.first(length) & ~study.trailing & (study.rivals > 0)[study.owners]
    intact = study.lists.intact & (before >= np.minimum(length, study.lists.lengths))
    return replace(study.lists, intact=intact).where(kept | (study.unlisted == 0)[study.owners]), [
        f"end in a held-out answer in {counted(len(ending), 'list')}, where it was slipped in. These "
        f"answers were taken out and each list cut to {length:,}, so the figures are lower than the source's."
    ]


def _reversed(study: _Study) -> tuple[ScoreLists, list[str]]:
    answers = study.answers
    own = answers.listed & (answers.rivals > 1)
    if own.sum() < FEWEST or (answers.behind[own] / answers.rivals[own]).mean() > 1 / 3:
        return study.lists, []
    return study.lists, ["put most right answers low. A higher score must be better: negate distances and ranks."]
