"""How much of a figure is the luck of one training run."""

from dataclasses import replace
from typing import Any

import pandas as pd

from kgcore.analysis.asking import RankingConfig
from kgcore.analysis.seed_ranks import weights_for
from kgcore.metrics.summary import METRICS, summarise
from kgcore.storage.manifest import BASE


def figures(config: RankingConfig, split: str) -> pd.DataFrame:
    """A row for each seed and variant, with its metrics and its gain in MRR over that seed's base."""
    rows = []
    for twin in config.model.seeds:
        own = replace(config, model=twin, weights=weights_for(twin, config.model, config.weights))
        metrics = {label: summarise(ranks) for label, ranks in own.results(split).ranks.items()}
        for label, found in metrics.items():
            rows.append(
                {"seed": twin.entry.seed, "variant": label, **found, "gain": found["mrr"] - metrics[BASE]["mrr"]}
            )
    return pd.DataFrame(rows)


def spread(config: RankingConfig, split: str) -> pd.DataFrame | None:
    """None for a model of one seed."""
    return spread_of(figures(config, split)) if len(config.model.seeds) > 1 else None


def spread_of(by_seed: pd.DataFrame) -> pd.DataFrame:
    """By variant, the mean and the sample SD of each of the `figures`."""
    grouped = by_seed.groupby("variant", sort=False)
    table = pd.DataFrame({"seeds": grouped.size()})
    for name in (*METRICS, "gain"):
        table[f"{name} mean"] = grouped[name].mean()
        table[f"{name} sd"] = grouped[name].std()
    return table.reset_index()


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """A `spread` with each figure as mean ± SD."""
    columns = {
        name: [f"{mean:.3f} ± {sd:.3f}" for mean, sd in zip(table[f"{name} mean"], table[f"{name} sd"], strict=True)]
        for name in (*METRICS, "gain")
    }
    return pd.DataFrame({"variant": table["variant"], **columns}).rename(columns={"gain": "mrr gain"})


def beside(variants: pd.DataFrame, config: RankingConfig, split: str) -> pd.DataFrame:
    """A table of variants with the columns of their `spread`, if there is one."""
    table = spread(config, split)
    return variants if table is None else variants.merge(table, "left", on="variant")


def summary(config: RankingConfig, split: str) -> dict[str, Any]:
    """What `evaluate --json` says of the seeds, if there are several."""
    table = spread(config, split)
    if table is None:
        return {}
    found: dict[str, Any] = {
        "count": len(config.model.seeds),
        "seeds": [twin.entry.seed for twin in config.model.seeds],
    }
    for row in table.to_dict("records"):
        found[row["variant"]] = {
            name: {"mean": row[f"{name} mean"], "sd": row[f"{name} sd"]} for name in (*METRICS, "gain")
        }
    return {"seeds": found}
