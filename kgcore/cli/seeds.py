"""Figures over several seeds, as the build and `evaluate` print them."""

from kgcore.analysis import seeds
from kgcore.analysis.asking import RankingConfig
from kgcore.cli.terminal import show, show_table


def show_seeds(config: RankingConfig, split: str) -> None:
    """Nothing for a model of one seed."""
    table = seeds.spread(config, split)
    if table is not None:
        model = config.model
        show(f"\nThe figures above are of seed {model.entry.seed}. Over {len(model.seeds)} seeds, as mean ± SD:")
        show_table(seeds.in_words(table).rename(columns={"variant": ""}).to_dict("records"))
