import numpy as np
from small import graph_of

from kgcore.rerank.baselines import VOTE_POWER, nearest_neighbours


def test_a_neighbour_by_a_rare_link_outvotes_those_by_a_common_one():
    # Entity 0 shares the link to 4 with 1 alone, and the link to 5 with 2 and 3. Relation 1 is asked.
    graph = graph_of([(0, 0, 4), (1, 0, 4), (0, 0, 5), (2, 0, 5), (3, 0, 5), (1, 1, 6), (2, 1, 7), (3, 1, 8)])
    once, twice, thrice = np.log(9 / np.array([1, 2, 3]))
    own = np.hypot(twice, thrice)
    rare, common = (shared**2 / own / np.hypot(shared, once) for shared in (twice, thrice))
    tails, heads = nearest_neighbours(graph)(np.array([0, 6]), np.array([1, 3]))
    assert np.allclose(tails, np.array([0, 0, 0, 0, 0, 0, rare, common, common]) ** VOTE_POWER)
    assert tails[6] > tails[7] + tails[8]
    assert np.flatnonzero(heads).tolist() == [1]
