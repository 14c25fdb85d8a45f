"""What the tests share: a small graph with text, a tiny real transformer, and one workspace with every signal."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from kgcore.garbage import collect_less_often

ROOT = Path(__file__).parents[1]
_scratch = tempfile.TemporaryDirectory(prefix="kgcore-tests-")
os.environ |= {
    "KGCORE_CACHE": f"{_scratch.name}/cache",
    "KGCORE_HOME": f"{_scratch.name}/home",
    "NUMBA_CACHE_DIR": str(ROOT / ".pytest_cache" / "numba"),
    "PYSTOW_HOME": f"{_scratch.name}/pystow",
    "PYTHONPATH": str(ROOT),
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
}
collect_less_often()
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def graph():
    from benchmarks.synthetic import synthetic_graph

    return synthetic_graph(300, 6, 2400, seed=1, held_out=200, text=True)


@pytest.fixture(scope="session")
def encoder(graph, tmp_path_factory):
    """A one-layer BERT with random weights, whose vocabulary is the graph's words."""
    import re

    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    text = " ".join([*graph.entities.names, *graph.entities.descriptions, *graph.relations.names]).lower()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(re.findall(r"[^\W_]+|\S", text)))]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.2, **size)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def request_for(encoder):
    """Small, quick settings for the signals asked for."""
    from kgcore.building.request import Request

    def make(signals=("prototypes", "evidence", "text"), settings=None, **options):
        small = {"dimensions": 32, "epochs": 4, "n3": 0.02, "batch": 128}
        small |= {"evidence.k": 20, "evidence.encoder": encoder, "evidence.retrieval_rows": 1, "evidence.folds": 2}
        small |= {"text.k": 4, "text.encoder": encoder, "text.pairs": 256, "text.precision": "fp32"}
        kept = {key: value for key, value in small.items() if "." not in key or key.partition(".")[0] in signals}
        return Request(
            signals=list(signals), settings=kept | (settings or {}), **{"map": "pca", "device": "cpu"} | options
        )

    return make


@pytest.fixture(scope="session")
def built(graph, request_for, tmp_path_factory):
    """Tests only read this folder. Those that write take `copy`."""
    from kgcore.building.build import build

    folder = tmp_path_factory.mktemp("built") / "workspace"
    build(graph, folder, request_for())
    return folder


@pytest.fixture
def copy(built, tmp_path):
    return Path(shutil.copytree(built, tmp_path / "copy"))


@pytest.fixture(scope="session")
def model(built):
    from kgcore.workspace.workspace import Workspace

    return Workspace(built).model()


@pytest.fixture(scope="session")
def lacking(tmp_path_factory):
    """A lab that was handed nine tenths of some family trees, those facts, and the rest. Tests only read it."""
    from small import FAMILIES, QUICK

    from benchmarks.own_graphs import build, hide

    given, hidden = hide(FAMILIES, 0.1)
    return build(given, tmp_path_factory.mktemp("lacking"), QUICK), given, hidden


@pytest.fixture(scope="session")
def demo():
    from kgcore.workspace.workspace import Workspace

    return Workspace("demo", may_download=False)


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process: its exit code, standard output and standard error."""
    from kgcore.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["kgcore", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run
