import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgcore.signals.scores import Query, SignalScores
from kgcore.signals.shortlist import admit, reference_order


@given(
    st.lists(st.sampled_from(["rival", "train", "filtered", "wanted", "barred"]), min_size=1, max_size=20),
    st.integers(1, 6),
    st.randoms(),
)
def test_each_answer_meets_exactly_the_top_k_of_its_own_filtered_ranking(roles, k, random):
    def having(*kinds):
        return np.flatnonzero(np.isin(roles, kinds))

    scores = np.array([random.randrange(6) for _ in roles], np.float32)
    query = Query(0, 0, having("train", "filtered", "wanted"), having("wanted"), np.array(roles) != "barred")
    order = reference_order(scores.copy(), query, having("train"), k)
    admitted = admit(order, query, k)
    column = SignalScores(np.ones(len(admitted.positions), np.float32), order[admitted.positions], admitted.last)
    for answer in [None, *query.targets.tolist()]:
        competing = [i for i, role in enumerate(roles) if role == "rival" or i == answer]
        expected = sorted(competing, key=lambda i: -scores[i])[:k]
        assert [i for i in column.given(answer).entities if i in competing] == expected
