"""A generated graph of families. It is complete: whatever it does not record is false."""

from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd

GENERATIONS = 3
MOST_CHILDREN = 4


def families(founders: int, seed: int = 0) -> pd.DataFrame:
    """Marriages and siblings are stored both ways, and parents beside their inverse. Homes and trades are part luck."""
    random = np.random.default_rng(seed)
    towns = max(2, founders // 4)
    home = {person: int(random.integers(towns)) for person in range(founders)}
    trade = {person: int(random.integers(towns)) for person in home}
    parents: dict[int, list[int]] = defaultdict(list)
    facts: list[tuple[int, str, int]] = []
    generation = list(home)
    for _ in range(GENERATIONS - 1):
        couples = random.permutation(generation)[: len(generation) // 2 * 2].reshape(-1, 2).tolist()
        generation = []
        for couple in couples:
            children = list(range(len(home), len(home) + int(random.integers(1, MOST_CHILDREN + 1))))
            facts += [(one, "spouse", other) for one, other in permutations(couple)]
            facts += [(one, "sibling", other) for one, other in permutations(children, 2)]
            for child in children:
                parents[child] = couple
                home[child] = home[couple[0]] if random.random() < 0.8 else int(random.integers(towns))
                trade[child] = trade[couple[1]] if random.random() < 0.5 else int(random.integers(towns))
                facts += [(parent, "parent of", child) for parent in couple]
                facts += [(child, "child of", parent) for parent in couple]
                facts += [(elder, "grandparent of", child) for parent in couple for elder in parents[parent]]
            generation += children
    rows = [(f"person {head}", relation, f"person {tail}") for head, relation, tail in facts]
    rows += [(f"person {person}", "lives in", f"town {town}") for person, town in home.items()]
    rows += [(f"person {person}", "works as", f"trade {own}") for person, own in trade.items()]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"]).drop_duplicates(ignore_index=True)
