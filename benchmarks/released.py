"""This tree beside release 0.1.0, each through its own command line. Run it in a clone, on an idle machine.

python -m benchmarks.released DATA [NAME…]

DATA holds folders of `train`, `valid` and `test`. Every build draws a PCA, since both draw the same UMAP.
"""

import compileall
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

import kgcore
from benchmarks import own_graphs
from benchmarks.driving import ROOT
from benchmarks.first_answer import seconds_to_first_answer
from benchmarks.timing import HEADER, Row, seconds
from kgcore.building import estimate
from kgcore.building.plan import plan
from kgcore.building.request import Request
from kgcore.training.pace import flops

RELEASE = "404f2f5"
SMALL = ("grail/fb237-v1", "umls", "grail/nell-v2", "grail/fb237-v2", "grail/wn18rr-v2", "codex-s")
LARGE = ("fb15k-237", "wn18rr")
LISTED = 100
NEW_QUERIES = 20_000
UPLOADED_FACTS = 25_000


@dataclass(frozen=True)
class Product:
    tree: Path
    folder: Path
    """For its caches and its workspaces."""

    def run(self, *arguments: str | Path | int) -> str:
        environment = os.environ | {"KGCORE_CACHE": str(self.folder / "cache")}
        # Importing kgcore has set this to the cache of the benchmark's own process.
        environment["NUMBA_CACHE_DIR"] = str(self.folder / "cache" / "numba")
        command = [sys.executable, "-m", "kgcore", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.tree, env=environment, check=True, capture_output=True, text=True
        ).stdout

    def workspace(self, source: Path) -> Path:
        return self.folder / source.stem

    def build(self, source: Path) -> float:
        return seconds(partial(self.run, "build", source, "--out", self.workspace(source), "--map", "pca"))

    def test_mrr(self, source: Path) -> float:
        return float(json.loads(self.run("evaluate", self.workspace(source), "--json"))["reranked"]["mrr"])

    def predict(self, source: Path, queries: Path, *options: str | int) -> Path:
        table = self.folder / "answers.parquet"
        self.run("predict", self.workspace(source), "--queries", queries, "--out", table, "--overwrite", *options)
        return table


@dataclass(frozen=True)
class Comparison:
    data: Path
    folder: Path

    @cached_property
    def products(self) -> tuple[Product, Product]:
        """Ours and the released one, each with its source and its kernels compiled."""
        tree = self.folder / "tree"
        tree.mkdir()
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x"], cwd=tree, input=archive, check=True)
        products = Product(ROOT, self.folder / "ours"), Product(tree, self.folder / "released")
        few = self.written(own_graphs.read(self.data / "umls", "valid"), "few")
        for product in products:
            compileall.compile_dir(product.tree / "kgcore", quiet=1)
            product.build(few)
        return products

    def written(self, rows: pd.DataFrame, name: str) -> Path:
        rows.to_csv(path := self.folder / f"{name}.tsv", sep="\t", index=False)
        return path

    def small(self) -> Iterator[Row]:
        """Train and valid are handed over as one file, and the test facts are asked for."""
        ours, released = self.products
        for name in SMALL:
            given = own_graphs.read(self.data / name, "train", "valid")
            hidden = own_graphs.read(self.data / name, "test")
            source = self.written(given, Path(name).name)
            taken = [product.build(source) for product in self.products]
            asked = own_graphs.askable(given, hidden)
            queries = self.written(own_graphs.query_rows(own_graphs.by_query(asked)), "queries")
            tables = (
                ours.predict(source, queries, "--top", LISTED, "--reasons", 0),
                released.predict(source, queries, "--top", LISTED),
            )
            ranks = (own_graphs.reciprocal_ranks_in([pd.read_parquet(table)], given, asked) for table in tables)
            mrr = [np.sum(own, axis=0)[1] / (2 * len(hidden)) for own in ranks]
            yield _row(f"Build {name}, {len(given):,} facts", source, taken, mrr)

    def large(self) -> Iterator[Row]:
        for name in LARGE:
            source = self.data / name
            taken = [product.build(source) for product in self.products]
            yield _row(f"Build {name}", source, taken, [product.test_mrr(source) for product in self.products])
            if name == LARGE[0]:
                yield from self._asking(source)

    def _asking(self, source: Path) -> Iterator[Row]:
        """The release gives no reasons with its predictions."""
        ours, released = self.products
        held_out = own_graphs.by_query(own_graphs.read(source, "valid", "test"))
        new = sorted(own_graphs.by_query(own_graphs.read(source, "train")).keys() - held_out.keys())
        queries = self.written(own_graphs.query_rows(random.Random(0).sample(new, NEW_QUERIES)), "queries")
        theirs = seconds(partial(released.predict, source, queries))
        work = f"predict --queries, {NEW_QUERIES:,} new ones"
        yield Row(work, seconds(partial(ours.predict, source, queries, "--reasons", 0)), "released", theirs)
        yield Row(f"{work}, with reasons", seconds(partial(ours.predict, source, queries)), "released", theirs)
        taken = [seconds(partial(product.run, "discover", product.workspace(source)), 2) for product in self.products]
        yield Row(f"discover, {source.name}", taken[0], "released", taken[1])

    def first_answer(self) -> Iterator[Row]:
        """Both start with empty caches."""
        facts = own_graphs.read(self.data / "codex-s", "train").sample(UPLOADED_FACTS, random_state=0)
        source = self.written(facts, "upload")
        released = replace(self.products[1], folder=self.folder / "cold")
        work = f"Upload to a first explained answer, {len(facts):,} facts of codex-s"
        yield Row(work, seconds_to_first_answer(source), "released build", released.build(source))


def estimated(source: Path) -> float:
    """The seconds that our build says it will take."""
    flops("cpu")
    graph = kgcore.load(source)
    return sum(estimate.seconds(graph, plan(graph, Request(map="pca"), {})).values())


def _row(work: str, source: Path, taken: list[float], mrr: list[float]) -> Row:
    note = f"MRR {mrr[0]:.4f}, released {mrr[1]:.4f}; estimated at {estimated(source):.3g} s"
    return Row(work, taken[0], "released", taken[1], note)


BENCHMARKS = {"small": Comparison.small, "large": Comparison.large, "first-answer": Comparison.first_answer}


def main() -> None:
    if len(sys.argv) < 2 or set(sys.argv[2:]) - BENCHMARKS.keys():
        sys.exit(f"{__doc__}\nNames: {', '.join(BENCHMARKS)}")
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(Path(sys.argv[1]).resolve(), Path(folder))
        for name in sys.argv[2:] or BENCHMARKS:
            for row in BENCHMARKS[name](comparison):
                print(row, flush=True)


if __name__ == "__main__":
    main()
