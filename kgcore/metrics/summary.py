"""MRR and Hits@k, their intervals, and paired gains."""

import math
from dataclasses import dataclass

import numpy as np

from kgcore.data.graph import Ints
from kgcore.data.lots import scrambled
from kgcore.metrics.ranks import Ranks

METRICS = ("mrr", "hits@1", "hits@2", "hits@3", "hits@10")
Z95 = 1.959964


def credit(ranks: Ranks, metric: str) -> Ranks:
    """What each rank adds to a metric, which is the mean of these."""
    return 1 / ranks if metric == "mrr" else (ranks <= int(metric.removeprefix("hits@"))).astype(np.float64)


def summarise(ranks: Ranks) -> dict[str, float]:
    return {metric: float(credit(ranks, metric).mean()) for metric in METRICS}


@dataclass(frozen=True)
class Estimate:
    """A mean, and the half-width of its 95% interval."""

    mean: float
    margin: float

    @property
    def p_value(self) -> float:
        """Two-sided, against a true mean of zero."""
        if self.margin == 0:
            return float(self.mean == 0)
        return math.erfc(abs(self.mean) * Z95 / self.margin / math.sqrt(2))


def estimate(values: Ranks, clusters: Ints) -> Estimate:
    """The mean of `values` with a cluster-robust normal interval: rows that share a query succeed and fail together."""
    mean = float(values.mean())
    residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], values - mean)
    count = len(residuals)
    if count < 2:
        return Estimate(mean, math.inf)
    return Estimate(mean, Z95 * math.sqrt(float(residuals @ residuals) * count / (count - 1)) / len(values))


def paired_gain(after: Ranks, before: Ranks, clusters: Ints, metric: str = "mrr") -> Estimate:
    return estimate(credit(after, metric) - credit(before, metric), clusters)


def query_ids(rows: Ints) -> Ints:
    """One number for each distinct (entity, directed relation)."""
    return rows[:, 0] << 24 | rows[:, 1]


def fold_of(queries: Ints, folds: int) -> Ints:
    """Rows that share a query share a fold."""
    return scrambled(queries) % folds


def sample_queries(rows: Ints, most: int | None) -> Ints:
    """All the rows of at most that many queries. A larger sample holds every smaller one."""
    lots = scrambled(query_ids(rows))
    distinct = np.unique(lots)
    return rows if most is None or len(distinct) <= most else rows[lots < distinct[most]]
