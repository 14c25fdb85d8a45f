import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from kgcore.analysis import reports
from kgcore.data.graph import SPLITS

METRICS = {"mrr", "hits@1", "hits@2", "hits@3", "hits@10"}
QUERY = ("--head", "Traverse City", "--relation", "place located in")


@pytest.fixture(scope="module")
def source(graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "fb15k-237"
    folder.mkdir()
    for split in SPLITS:
        reports.facts(graph, graph.facts(split))[["head id", "relation id", "tail id"]].to_csv(
            folder / f"{split}.tsv", sep="\t", header=False, index=False
        )
    return folder


def test_from_files_to_an_export(command, source, graph, tmp_path):
    counts = json.loads(command("inspect", source, "--json")[1])
    assert (counts["entities"], counts["triples"]) == (300, {"train": 2000, "valid": 200, "test": 200})
    out, query = tmp_path / "w", ("--head", graph.entities.ids[0], "--relation", graph.relations.ids[0])
    code, shown, said = command(
        "build", source, "--out", out, "--signals=prototypes", "--map=pca", "--set=epochs=2", "--set=dimensions=8"
    )
    assert (code, "reranked" in shown, "This will take" in said) == (0, True, True)
    figures = json.loads(command("evaluate", out, "--json")[1])
    assert figures["queries"] == 400 and figures["base"].keys() & figures["reranked"]["head"].keys() >= METRICS
    assert command("presets", out, "--save=bold", "--weight=beta=1.5")[0] == 0
    first = json.loads(command("predict", out, *query, "--preset=bold", "--json")[1])["candidates"][0]
    assert first["rank"] == 1 and first["contributions"]["prototypes"] != 0
    assert first["score"] == pytest.approx(first["base_score"] + sum(first["contributions"].values()))
    (tmp_path / "q.csv").write_text(f"head,relation,tail\n{query[1]},{query[3]},?\n")
    batch = "predict", out, "--queries", tmp_path / "q.csv", "--preset=bold", "--out", tmp_path / "p.csv"
    assert (command(*batch)[0], command(*batch)[0], command(*batch, "--overwrite")[0]) == (0, 1, 0)
    assert pd.read_csv(tmp_path / "p.csv", dtype=str)["id"][0] == first["id"]
    assert command("review", out, "accepted", *query, "--tail", first["id"])[0] == 0
    for table, rows in {"reviews": 1, "map": 300, "embeddings": 300, "relation-embeddings": 12, "ranks": 400}.items():
        assert command("export", out, table, "--out", tmp_path / f"{table}.parquet")[0] == 0
        assert len(pd.read_parquet(tmp_path / f"{table}.parquet")) == rows


def test_explain_and_discover_on_the_demo(command):
    assert "is a known fact" in command("explain", "demo", *QUERY, "--tail=Michigan", "--weight=lambda=0")[1]
    assert (
        "of such cases"
        in command("explain", "demo", "--head=01277938", "--relation=associated with region", "--tail=08929922")[1]
    )
    found = json.loads(
        command("discover", "demo", "--relation", "person is a", "--top=3", "--searched=50", "--json")[1]
    )
    assert [each["relation"] for each in found["suggestions"]] == ["person is a"] * 3


def test_a_new_query_with_no_network_goes_without_text_and_says_so(tmp_path):
    command = [
        sys.executable,
        "-m",
        "kgcore",
        "predict",
        "demo",
        "--head=Traverse City",
        "--relation=member of",
        "--json",
    ]
    ran = subprocess.run(
        command, env=os.environ | {"HF_HOME": str(tmp_path)}, capture_output=True, text=True, check=True
    )
    found = json.loads(ran.stdout)
    assert "goes without the text signal" in ran.stderr and list(found["missing"]) == ["text"]
    assert len(found["candidates"]) == 10 and found["candidates"][0]["probability"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("predict", "demo", "--head", "Travers City", "--relation", "part of"), 'Did you mean "Traverse City"'),
        (("predict", "demo", "--head", "Paris", "--relation", "part of"), "More than one entity"),
        (("predict", "demo", "--relation", "part of"), "one of the two"),
        (("predict", "demo", *QUERY, "--weight", "delta=1"), "no weight called"),
        (("predict", "demo", *QUERY, "--model", "rotate"), "no model called"),
        (("predict", "demo", "--head", "\x1b[2J", "--relation", "part of"), "\\x1b[2J"),
        (("evaluate", "nowhere"), "not a workspace"),
        (("evaluate", "demo", "--split", "train"), "valid or the test"),
        (("inspect", "nowhere.csv"), "nowhere.csv"),
        (("build", "demo", "--out", "w", "--signals", "magic"), "no signal called"),
        (("build", "demo", "--out", "w", "--set", "epoch=3"), "no such setting"),
        (("build", "demo", "--out", "w", "--set", "text.k=3"), "without that signal"),
        (("build", "demo", "--out", "w", "--device", "tpu"), "not available"),
        (("predict", "demo", "--queries", "q.csv", "--answer", "Michigan"), "--queries alone"),
        (("predict", "demo", *QUERY, "--weight=mu=1", "--weight=mu=0"), "more than once"),
        (("presets", "demo", "--file", "weights.json"), "--save"),
        (("build", "demo", "--out", "w", "--set", "dimensions=1000000000"), "less than or equal"),
        (("build", "demo", "--out", "w", "--map", "tsne"), "'umap' or 'pca'"),
        (("reproduce", "text-9"), "no table called"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    code, shown, said = command(*arguments)
    assert (code, shown, list(tmp_path.iterdir())) == (1, "", [])
    assert cause in said.partition("Error: ")[2]


@pytest.mark.parametrize("repeated", [("--head", "Michigan"), ("--model=complex", "--model=transe")])
def test_an_option_with_one_value_is_refused_twice(command, repeated):
    code, shown, said = command("predict", "demo", *QUERY, *repeated)
    assert (code, shown, "more than once" in said) == (2, "", True)


def test_the_answer_that_was_asked_about_is_written_too(command, built, graph, tmp_path):
    query = ("--head", graph.entities.ids[0], "--relation", graph.relations.ids[0])
    last = json.loads(command("predict", built, *query, "--top=50", "--json")[1])["candidates"][-1]
    assert command("predict", built, *query, "--answer", last["id"], "--out", tmp_path / "p.csv")[0] == 0
    assert pd.read_csv(tmp_path / "p.csv")["id"].tolist()[10:] == [last["id"]]


def test_reproduce_runs_a_table_and_resumes(command, source, tmp_path):
    arguments = (
        "reproduce",
        "prototypes-5",
        "--data",
        source.parent,
        "--out",
        tmp_path,
        "--only=distmult",
        "--set=epochs=2",
        "--set=dimensions=8",
    )
    first, second = command(*arguments), command(*arguments)
    assert "Training" in first[2] and "Training" not in second[2]
    assert first[1] == second[1]
    records = json.loads((tmp_path / "results.json").read_text())
    assert [(r["label"], r["queries"], r["epochs"]) for r in records] == [
        ("RerankDM (A)", 400, 2),
        ("RerankDM (D)", 400, 2),
    ]
    assert f"| RerankDM (D) | 0.218 | {records[1]['values'][2]:.3f}" in " ".join(first[1].split())


def test_help_and_a_held_out_prediction_load_no_heavy_library(demo):
    entity, relation, _ = demo.graph.valid[0]
    held_out = [
        "predict",
        "demo",
        "--head",
        demo.graph.entities.ids[entity],
        "--relation",
        demo.graph.relations.ids[relation],
    ]
    for arguments, banned in (
        (["--help"], {"numpy", "pydantic"}),
        (held_out, {"torch", "pandas", "numba", "transformers", "scipy"}),
    ):
        ran = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "kgcore", *arguments], capture_output=True, text=True, check=True
        )
        assert not banned & {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}


def test_the_wheel_works_outside_the_checkout_and_writes_nothing_into_itself(source, tmp_path):
    root, site = Path(__file__).parents[2], tmp_path / "site"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-index",
            "--no-build-isolation",
            "--no-compile",
            "--target",
            site,
            root,
        ],
        check=True,
    )
    environment = {key: value for key, value in os.environ.items() if key not in ("KGCORE_HOME", "NUMBA_CACHE_DIR")}
    environment |= {
        "PYTHONPATH": str(site),
        "PYTHONDONTWRITEBYTECODE": "1",
        "XDG_DATA_HOME": str(tmp_path / "data"),
        "HOME": str(tmp_path),
    }
    before = set(site.rglob("*"))
    script = f"""
import kgcore
from kgcore.storage import places
kgcore.open("demo").save_preset("mine", {{"mu": 0.5}})
kgcore.build({str(source)!r}, "w", signals=[], map="pca", settings={{"epochs": 1, "dimensions": 4, "n3": 0}})
print(places.APP_FOLDER, places.home())
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    app, home = map(Path, ran.stdout.split(" ", 1))
    assert app == site / "kgcore" / "_app" and home.is_relative_to(tmp_path)
    assert all((app / part).exists() for part in ("app.py", ".streamlit/config.toml", "pages/widgets/web/tuner.js"))
    assert (site / "kgcore" / "display" / "web" / "board.js").exists()
    assert set(site.rglob("*")) == before
