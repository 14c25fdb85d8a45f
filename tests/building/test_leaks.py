import numpy as np
import pytest
from listing import answers, best, listed

from kgcore.building.brought import ScoreSource
from kgcore.errors import UserError
from kgcore.metrics.filters import FilterIndex
from kgcore.metrics.ranks import filtered_ranks
from kgcore.rerank.queries import held_out_queries

K = 10
HELD_OUT = ("valid", "test")


@pytest.fixture(scope="module")
def read(graph, model):
    scorer = model.reranker.base.embeddings.scores
    return lambda choose, queries=None: ScoreSource(listed(graph, scorer, choose, queries)).read(graph, "m")


def ranks(graph, scores, split):
    def scorer(entities, relations):
        return scores.lists.dense(graph, np.column_stack([entities, relations]))

    return filtered_ranks(scorer, graph.evaluation_rows(split), FilterIndex.up_to(graph, split))


def without(order, entities):
    return order[~np.isin(order, entities)]


@pytest.mark.parametrize("count", [1, K, 100, 300])
def test_honest_lists_stay_as_they_are(graph, model, read, count):
    scores = read(best(count))
    assert not scores.warnings and not scores.gap and scores.lists.intact.all()
    own = model.results("test").ranks["base"]
    brought = ranks(graph, scores, "test")
    on_the_list = brought <= count
    assert on_the_list.any() and (brought == own)[on_the_list].all()


def test_lists_that_were_filtered_for_each_answer_keep_the_sources_hits(graph, model, read):
    def each_answers_own(query, order):
        held_out = answers(graph, query, *HELD_OUT)
        return np.unique([without(order, held_out[held_out != answer])[:K] for answer in held_out])

    scores = read(each_answers_own)
    assert not scores.warnings
    assert ((ranks(graph, scores, "test") <= K) == (model.results("test").ranks["base"] <= K)).all()


@pytest.mark.parametrize(("splits", "count"), [(HELD_OUT, K), (("test",), K), (HELD_OUT, 1)])
def test_appended_answers_are_taken_out_again(graph, read, splits, count):
    scores = read(lambda query, order: np.union1d(order[:count], answers(graph, query, *splits)))
    assert "answers added" in scores.warnings[0]
    assert scores.digest == read(best(count)).digest


def test_a_few_appended_answers_show_by_the_length(graph, read):
    lucky = held_out_queries(graph)[::150, 0]
    scores = read(lambda query, order: np.union1d(order[:K], answers(graph, query, *HELD_OUT)[: query[0] in lucky]))
    assert scores.warnings and scores.digest == read(best(K)).digest


@pytest.mark.parametrize("count", [3, K])
def test_answers_in_place_of_the_last_gain_nothing_and_leave_no_trace(graph, read, count):
    def replacing(query, order):
        held_out = answers(graph, query, *HELD_OUT)
        return np.concatenate([held_out, without(order, held_out)])[: max(count, len(held_out))]

    scores = read(replacing)
    assert "slipped in" in scores.warnings[-1]
    assert set(scores.lists.lengths[scores.lists.intact]) == {count - 1}
    honest = ranks(graph, read(best(count)), "test")
    found = ranks(graph, scores, "test")
    assert (found[honest > count] > 100).all() and (found == honest)[found < count].all()


def test_answers_among_sampled_rivals_are_refused(graph, read):
    random = np.random.default_rng(0)
    with pytest.raises(UserError, match="as sampled negatives are"):
        read(lambda query, order: np.union1d(random.choice(order, 30), answers(graph, query, *HELD_OUT)))


def test_answers_that_were_slipped_in_and_then_rescored_are_refused(graph, model):
    def slipped(query, order):
        return np.union1d(order[:K], answers(graph, query, *HELD_OUT))

    table = listed(graph, model.reranker.base.embeddings.scores, slipped)
    with pytest.raises(UserError, match="in the last quarter"):
        ScoreSource(table.assign(score=np.random.default_rng(0).normal(size=len(table)))).read(graph, "m")


def test_lists_that_never_miss_are_doubted(graph, read):
    assert "never lack a held-out answer" in read(lambda query, order: answers(graph, query, *HELD_OUT)).warnings[0]


@pytest.mark.parametrize("count", [30, 300])
def test_lists_without_test_facts_do_not_flatter_validation(graph, read, count):
    scores = read(lambda query, order: without(order, answers(graph, query, "test"))[:count])
    assert "lack the test answers" in scores.warnings[0]
    honest = ranks(graph, read(best(count)), "valid")
    found = ranks(graph, scores, "valid")
    assert (np.minimum(found, count) >= np.minimum(honest, min(count, 100))).all() and (found == honest).mean() > 0.5
    assert not scores.lists.covers(graph, graph.evaluation_rows("test"), intact=True).any()


def test_masked_answers_teach_nothing(graph, model):
    queries = held_out_queries(graph)
    dense = model.reranker.base.embeddings.scores(*queries.T)
    dense[FilterIndex.up_to(graph, "test").pairs(*queries.T)] = -1e9
    scores = ScoreSource(dense).read(graph, "m")
    assert len(scores.warnings) == 2 and not scores.lists.intact.any()
    assert scores.temperature < 100 and scores.lists.values.min() > -1000


def test_test_lists_that_filter_validation_keep_their_ranks(graph, model, read):
    queries = np.unique(graph.evaluation_rows("test")[:, :2], axis=0)
    scores = read(lambda query, order: without(order, answers(graph, query, "valid")), queries)
    assert (ranks(graph, scores, "test") == model.results("test").ranks["base"]).all()
    assert not scores.lists.covers(graph, graph.evaluation_rows("valid"), intact=True).any()
    assert "valid queries" in scores.gap and "test" not in scores.gap


def test_distances_and_constants(graph, model):
    queries = held_out_queries(graph)
    dense = model.reranker.base.embeddings.scores(*queries.T)
    assert "negate distances" in ScoreSource(-dense).read(graph, "m").warnings[-1]
    assert not ScoreSource(np.zeros_like(dense)).read(graph, "m").warnings
