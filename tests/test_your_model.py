"""The examples of docs/your-model.md, as they stand there."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import kgcore

pytestmark = pytest.mark.filterwarnings("ignore")
PAGE = (Path(__file__).parents[1] / "docs" / "your-model.md").read_text("utf-8")


def run(heading):
    """The first example under a heading, trained briefly. Returns its variables."""
    code = re.search(rf"## {heading}\n.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
    quickly = 'map="pca", settings={"epochs": 1, "dimensions": 16, "n3": 0.01, **quick}'
    code = code.replace("EPOCHS = 100", "EPOCHS = 1").replace('map="pca"', quickly)
    variables = {"quick": {"evidence.k": 10, "evidence.folds": 2, "evidence.steps": 2} if "pykeen" in code else {}}
    exec(code, variables)
    return variables


@pytest.fixture(autouse=True)
def umls(tmp_path, monkeypatch):
    from pykeen.datasets.umls import UMLS_TRAIN_PATH

    shutil.copytree(UMLS_TRAIN_PATH.parent, tmp_path / "umls", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    monkeypatch.chdir(tmp_path)


def pykeen_ranks(result, graph):
    """Of the test facts, as PyKEEN's own evaluator gives them: sorted within the tail and the head queries."""
    from pykeen.evaluation import RankBasedEvaluator

    train, valid, test = (result.training.map_triples(graph.labelled(split)) for split in ("train", "valid", "test"))
    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    evaluator.evaluate(result.model, test, batch_size=256, additional_filter_triples=[train, valid], use_tqdm=False)
    return [np.sort(np.concatenate(evaluator.ranks[side, "realistic"])).tolist() for side in ("tail", "head")]


def test_from_pykeen_to_a_report(monkeypatch):
    monkeypatch.setattr("kgcore.building.measuring.ample_queries", lambda graph: 200)
    monkeypatch.setattr("kgcore.building.measuring.FEW_FACTS", 0)
    found = run("From PyKEEN to a report")
    lab = found["lab"]
    for name, result in found["results"].items():
        ranks = lab.table("ranks", name.lower())
        ours = [sorted(ranks["base rank"][ranks["asked"] == side]) for side in ("tail", "head")]
        assert ours == pykeen_ranks(result, found["graph"])
        assert ranks["reranked rank"].mean() < ranks["base rank"].mean()
    assert "conve alone" in lab.evaluate().index
    assert "borrow" in Path("umls.html").read_text("utf-8")
    assert lab.predict(head="virus", relation="causes", model="conve")["probability"].notna().any()

    # A bare model, into the workspace that has its split.
    rotate = found["results"]["RotatE"]
    with pytest.raises(kgcore.UserError, match="Pass training="):
        kgcore.bring_pykeen(rotate.model, "umls-lab")
    bare = kgcore.bring_pykeen(rotate.model, "umls-lab", training=rotate.training, name="bare", signals=[])
    assert bare.table("ranks")["base rank"].equals(lab.table("ranks")["base rank"])


def test_your_own_signal():
    lab = run("Your own signal")["lab"]
    assert "rare_neighbours alone" in lab.evaluate().index
    assert lab.predict(head="virus", relation="causes", weights={"rare_neighbours": 0.5})["rare_neighbours"].any()
