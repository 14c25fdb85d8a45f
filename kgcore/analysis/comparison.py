"""Two systems on the same held-out queries. Every gain is B's over A."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kgcore.analysis import reports
from kgcore.analysis.asking import RankingConfig, notify
from kgcore.analysis.systems import System, system
from kgcore.data.graph import Graph, Ints, Mask
from kgcore.data.markup import p_text
from kgcore.errors import UserError
from kgcore.metrics.ranks import Ranks
from kgcore.metrics.summary import METRICS, Estimate, credit, estimate, paired_gain, query_ids, summarise
from kgcore.progress import Progress, silent
from kgcore.workspace.workspace import Workspace

# The scatter has this many cells along a tenfold range of ranks, which keeps the ranks up to 8 apart.
CELLS_A_DECADE = 16
SPLIT_NAMES = {"valid": "validation", "test": "test"}
TUNED_ON = "Weights were tuned on the validation queries, which flatters a reranking. Test is the fair measure."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    a: System
    b: System
    split: str
    metric: str
    rows: Ints
    """Of (entity, directed relation, answer): those that both have ranked."""
    ranks_a: Ranks
    ranks_b: Ranks

    @classmethod
    def paired(
        cls, a: System, b: System, ranked: list[tuple[Ints, Ranks]], *, split: str, metric: str = "mrr"
    ) -> Comparison:
        """From each one's rows and ranks. Models that were measured on samples of two sizes share the smaller."""
        graph = a.model.graph
        shape = len(graph.entities), graph.directed_count, len(graph.entities)
        (rows_a, ranks_a), (rows_b, ranks_b) = ranked
        keys_a, keys_b = (np.ravel_multi_index(tuple(rows.T), shape) for rows in (rows_a, rows_b))
        _, in_a, in_b = np.intersect1d(keys_a, keys_b, return_indices=True)
        if not len(in_a):
            raise UserError(f"{a.title} and {b.title} have ranked no {split} query in common. Allow more candidates.")
        return cls(a, b, split, metric, rows=rows_a[in_a], ranks_a=ranks_a[in_a], ranks_b=ranks_b[in_b])

    @property
    def graph(self) -> Graph:
        return self.a.model.graph

    @cached_property
    def _gain(self) -> Estimate:
        return paired_gain(self.ranks_b, self.ranks_a, query_ids(self.rows), self.metric)

    @property
    def gain(self) -> float:
        return self._gain.mean

    @property
    def margin(self) -> float:
        """Half the width of the gain's 95% interval."""
        return self._gain.margin

    @property
    def p(self) -> float:
        return self._gain.p_value

    @property
    def counts(self) -> dict[str, int]:
        """How many answers B ranks higher than A does, lower, and the same."""
        moves = {"better": self.ranks_b < self.ranks_a, "worse": self.ranks_b > self.ranks_a}
        return {name: int(mask.sum()) for name, mask in (moves | {"same": self.ranks_b == self.ranks_a}).items()}

    def verdict(self) -> str:
        metric = "MRR" if self.metric == "mrr" else self.metric.capitalize()
        p = p_text(self.p)
        figures = f"{self.gain:+.3f} ± {self.margin:.3f} {metric} (p {p if p.startswith('<') else f'= {p}'})"
        if abs(self.gain) <= self.margin:
            return f"These queries do not tell {self.b.title} (B) from {self.a.title} (A): {figures}."
        return f"{self.b.title} (B) is {'better' if self.gain > 0 else 'worse'} than {self.a.title} (A): {figures}."

    def tally(self) -> str:
        better, worse, same = self.counts.values()
        return (
            f"Of {len(self.rows):,} {SPLIT_NAMES[self.split]} queries, B ranks the answer higher on {better:,}, "
            f"lower on {worse:,} and the same on {same:,}."
        )

    def remarks(self) -> list[str]:
        """What the figures must be read with."""
        found = []
        if len(self.rows) < (total := len(self.graph.evaluation_rows("test" if self.split == "test" else "valid"))):
            found.append(f"The split has {total:,} queries. Only those that both have ranked are compared.")
        if self.split == "valid":
            found.append(TUNED_ON)
        if self.a.model.name != self.b.model.name:
            found.append("The interval allows for the choice of queries, and not for the luck of a training run.")
        return found

    def __repr__(self) -> str:
        return " ".join([self.verdict(), self.tally(), *self.remarks()])

    def metrics(self) -> pd.DataFrame:
        """Each one's metrics, with the 95% margin of the one that is compared."""
        sides = {"A": (self.a, self.ranks_a), "B": (self.b, self.ranks_b)}
        return pd.DataFrame(
            {"side": side, "system": each.title}
            | summarise(ranks)
            | {"margin": estimate(credit(ranks, self.metric), query_ids(self.rows)).margin}
            for side, (each, ranks) in sides.items()
        )

    def by(self, grouping: str) -> pd.DataFrame:
        """The gain in each group of one of `BREAKDOWNS`. Its p is not corrected for the number of groups."""
        ranks = {f"A {self.metric}": self.ranks_a, f"B {self.metric}": self.ranks_b}
        table = reports.gains_by(self.graph, self.rows, ranks, by=grouping, metric=self.metric)
        if grouping == "relation":
            return table.sort_values("queries", ascending=False, kind="stable", ignore_index=True)
        return table

    def disagreeing(self, among: Mask | None = None) -> Ints:
        """The positions of the rows whose ranks differ. Those that move the metric most come first."""
        moved = abs(credit(self.ranks_b, self.metric) - credit(self.ranks_a, self.metric))
        order = np.lexsort((-abs(np.log(self.ranks_b / self.ranks_a)), -moved))
        differs = self.ranks_a != self.ranks_b
        return order[(differs if among is None else differs & among)[order]]

    def queries(self, positions: Ints) -> pd.DataFrame:
        table = reports.facts(self.graph, self.rows[positions])
        table.insert(4, "A rank", self.ranks_a[positions])
        table.insert(5, "B rank", self.ranks_b[positions])
        return table

    def disagreements(self) -> pd.DataFrame:
        return self.queries(self.disagreeing())

    @cached_property
    def cells(self) -> tuple[pd.DataFrame, Ints]:
        """The scatter of ranks, with rows that would overlap on log axes counted together, and each row's cell."""
        ranks = pd.DataFrame({"A rank": self.ranks_a, "B rank": self.ranks_b})
        grouped = ranks.groupby([np.round(CELLS_A_DECADE * np.log10(own)) for own in (self.ranks_a, self.ranks_b)])
        cells = grouped.median().assign(queries=grouped.size()).reset_index(drop=True)
        return cells, grouped.ngroup().to_numpy()

    def to_dict(self) -> dict[str, Any]:
        """As `compare --json` prints it."""
        return {
            "a": {"title": self.a.title} | summarise(self.ranks_a),
            "b": {"title": self.b.title} | summarise(self.ranks_b),
            "split": self.split,
            "metric": self.metric,
            "queries": len(self.rows),
            "gain": self.gain,
            "margin": self.margin,
            "p": self.p,
            **self.counts,
            "remarks": self.remarks(),
        }


def compare_named(
    workspace: Workspace,
    config: RankingConfig,
    names: tuple[str, str],
    *,
    split: str,
    metric: str,
    progress: Progress = silent,
) -> Comparison:
    """`config` gives the model that a bare method or preset is of, and the allowed candidates."""
    if metric not in METRICS:
        raise UserError(f"There is no metric called {metric!r}. Choose from: {', '.join(METRICS)}.")
    a, b = (system(workspace, name, config.model) for name in names)
    notify(dict.fromkeys(filter(None, [*a.model.warnings, *b.model.warnings, workspace.drift()])))
    ranked = [each.ranks(split, config.allowed, progress) for each in (a, b)]
    return Comparison.paired(a, b, ranked, split=split, metric=metric)
