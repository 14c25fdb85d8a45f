"""Held-out figures as the build, `evaluate` and `compare` print them."""

import pandas as pd

from kgcore.analysis import reports
from kgcore.analysis.comparison import Comparison
from kgcore.cli.terminal import show, show_table
from kgcore.data.graph import Graph
from kgcore.metrics.summary import paired_gain, query_ids, summarise
from kgcore.storage.manifest import BASE
from kgcore.workspace.model import Results


def show_metrics(graph: Graph, results: Results) -> None:
    def gain(label: str) -> str:
        found = paired_gain(results.ranks[label], results.ranks[BASE], query_ids(results.rows))
        return "" if label == BASE else f"{found.mean:+.3f} ± {found.margin:.3f}"

    filtered = "train and valid only, so they read lower than test's" if results.split == "valid" else "all splits"
    show(f"Measured view: {len(results.rows):,} of {results.of:,} {results.split} queries, filtered by {filtered}.")
    if graph.cold_start:
        show(f"A cold start: each query is of a {graph.cold_start} that has no such fact in train.")
    rows = [{"": label} | summarise(ranks) | {"mrr gain (95%)": gain(label)} for label, ranks in results.ranks.items()]
    show_table(rows)
    if len(by_link := reports.breakdown(graph, results, "link")) > 1:
        show("")
        show_table(by_link.rename(columns={"link": "mrr where the pair is"}).to_dict("records"))


def show_comparison(comparison: Comparison, details: pd.DataFrame) -> None:
    """`details` are some of its disagreements, or its groups."""
    for line in (comparison.verdict(), comparison.tally(), *comparison.remarks(), ""):
        show(line)
    show_table(comparison.metrics().to_dict("records"))
    if len(details):
        show("")
        show_table(reports.without_ids(details).to_dict("records"))
