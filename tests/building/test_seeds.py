import json
import shutil

import numpy as np
import pytest

import kgcore
from kgcore.errors import UserError
from kgcore.storage.store import Store

TINY = {"settings": {"epochs": 1, "dimensions": 4, "n3": 0.01}, "map": "pca", "sample": 40}
NAMES = ["complex", "complex-seed5", "complex-seed6"]


@pytest.fixture(scope="module")
def folder(graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds") / "w"
    kgcore.build(graph, folder, seed=4, seeds=3, signals=[], final=True, **TINY)
    return folder


def test_figures_and_ranks_over_the_seeds(folder, graph, command, tmp_path):
    lab = kgcore.open(folder)
    assert lab.models["model"].tolist() == NAMES
    alone = kgcore.build(graph, tmp_path, seed=6, signals=[], **TINY)
    mrrs = [lab.evaluate(model=name).loc["base", "mrr"] for name in NAMES]
    assert mrrs[2] == alone.evaluate().loc["base", "mrr"] != mrrs[0]
    found = json.loads(command("evaluate", folder, "--json")[1])["seeds"]
    assert found["base"]["mrr"] == pytest.approx({"mean": np.mean(mrrs), "sd": np.std(mrrs, ddof=1)})
    assert f"{np.mean(mrrs):.3f} ± {np.std(mrrs, ddof=1):.3f}" in command("evaluate", folder)[1]

    query = {"head": graph.entities.ids[0], "relation": graph.relations.ids[0]}
    first = lab.predict(**query, top=3).iloc[0]
    ranks = [lab.explain(*query.values(), first["id"], model=name).attrs["rank"] for name in NAMES]
    assert first["seed_ranks"] == ", ".join(map(str, ranks)) and len(set(ranks)) > 1
    assert first["rank_sd"] == pytest.approx(np.std(ranks, ddof=1))


def test_the_seeds_follow_the_first_through_later_builds(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "w")
    vectors = [entry.vectors for entry in Store(copy).manifest().models.values()]

    def stop(step):
        if step.stage.startswith("Seed 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kgcore.build(copy, copy, signals=["prototypes"], progress=stop)
    assert "It has 2 of its 3 seeds" in kgcore.open(copy).workspace.model().warnings[-1]
    workspace = kgcore.build(copy, copy).workspace
    assert [twin.name for twin in workspace.model().method("base").seeds] == NAMES
    assert [entry.vectors for entry in workspace.manifest.models.values()] == vectors
    assert [twin.name for twin in kgcore.retrain(copy).workspace.model().seeds] == NAMES

    with pytest.raises(UserError, match="--overwrite to delete all but 2"):
        kgcore.build(copy, copy, seeds=2)
    assert kgcore.build(copy, copy, seeds=2, overwrite=True).models["model"].tolist() == NAMES[:2]
