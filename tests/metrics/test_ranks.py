import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from small import graph_of

from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks, rank, ranks_of, top
from kgcore.metrics.summary import estimate, paired_gain, query_ids, sample_queries, summarise

NONE = np.empty(0, np.int64)


def test_ties_take_the_mean_rank_and_known_answers_are_no_rivals():
    scores = np.array([9, 5, 5, 5, 7, 1], np.float32)
    assert rank(scores, 1, NONE) == 4
    assert rank(scores, 1, np.array([0, 1, 2])) == 2.5


@pytest.mark.parametrize("where", [0, 2])
def test_nan_is_an_error(where):
    scores = np.array([1, 2, 3], np.float32)
    scores[where] = np.nan
    with pytest.raises(UserError, match="NaN"):
        rank(scores, 0, NONE)


def test_a_constant_scorer_gets_chance_level():
    graph = graph_of([(0, 0, 1)], [(2, 0, 3)], entities=101)
    ranks = filtered_ranks(
        lambda e, r: np.zeros((len(e), 101), np.float32), graph.directed(graph.valid), FilterIndex.up_to(graph, "valid")
    )
    assert ranks.tolist() == [51, 51]


def test_ranks_equal_pykeens_on_the_same_scores(graph):
    from pykeen.evaluation.evaluator import create_sparse_positive_filter_, filter_scores_
    from pykeen.evaluation.ranks import Ranks

    # Few distinct values, so that ties are everywhere.
    table = np.random.default_rng(0).integers(0, 40, (300, 12, 300)).astype(np.float32)
    ours = filtered_ranks(lambda e, r: table[e, r], graph.directed(graph.test), FilterIndex.up_to(graph, "test"))
    test, everything, theirs = (
        torch.tensor(graph.test),
        torch.tensor(np.concatenate([graph.train, graph.valid, graph.test])),
        [],
    )
    for end, column, shift in ((0, 2, 0), (2, 0, 6)):
        scores = torch.tensor(table[graph.test[:, end], graph.test[:, 1] + shift])
        true = scores[torch.arange(len(test)), test[:, column]].clone()
        scores = filter_scores_(scores, create_sparse_positive_filter_(test, everything, filter_col=column)[0])
        scores[torch.arange(len(test)), test[:, column]] = true
        theirs += Ranks.from_scores(true[:, None], scores).realistic.tolist()
    assert ours.tolist() == theirs
    assert (ours % 1 == 0.5).any()


@given(st.lists(st.sampled_from([-np.inf, 0.0, 1.0, 2.5]), min_size=1, max_size=30), st.integers(1, 35))
def test_top_is_a_stable_sort_without_the_barred(values, count):
    expected = sorted((i for i, v in enumerate(values) if v > -np.inf), key=lambda i: -values[i])[:count]
    assert top(np.array(values, np.float32), count).tolist() == expected


def test_metrics_by_hand():
    expected = {"mrr": (1 + 1 / 2 + 1 / 4 + 1 / 20) / 4, "hits@1": 0.25, "hits@2": 0.5, "hits@3": 0.5, "hits@10": 0.75}
    assert summarise(np.array([1.0, 2, 4, 20])) == pytest.approx(expected)


def test_repeating_a_querys_rows_does_not_narrow_the_interval():
    values = np.random.default_rng(0).random(50)
    alone = estimate(values, np.arange(50))
    assert alone.margin == pytest.approx(1.959964 * values.std(ddof=1) / 50**0.5)
    assert estimate(np.repeat(values, 4), np.repeat(np.arange(50), 4)).margin == pytest.approx(alone.margin)
    assert paired_gain(1 / values, 1 / values, np.arange(50)).p_value == 1


def test_a_sample_keeps_whole_queries(graph):
    rows = graph.directed(graph.train)
    sample = query_ids(sample_queries(rows, 40))
    assert len(set(sample)) == 40
    assert len(sample) == np.isin(query_ids(rows), sample).sum()


@given(
    st.lists(st.sampled_from([-np.inf, 0, 1, 2, 3]), min_size=1, max_size=12), st.sets(st.integers(0, 11)), st.data()
)
def test_ranks_of_several_are_the_rank_of_each(values, known, data):
    scores, filtered = np.array(values, np.float32), np.array(sorted(i for i in known if i < len(values)), np.int64)
    entities = np.array(data.draw(st.lists(st.integers(0, len(values) - 1))), np.int64)
    assert ranks_of(scores, entities, filtered).tolist() == [rank(scores, entity, filtered) for entity in entities]
