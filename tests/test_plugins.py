import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kgcore
from kgcore.errors import Notice
from kgcore.plugins import plugins
from kgcore.storage.store import Store

ROOT = Path(__file__).parents[1]
ENTRY_POINTS = (
    "[kgcore.signals]\nfame = outside:Fame\nevenness = outside:evenness\n[kgcore.models]\ndoubled = outside:Doubled\n"
)
# One process, since plug-ins load with the engine: three commands, then the Predict page with a candidate open.
SCRIPT = """
import contextlib, os, sys, pytest
from headless import Visitor
from kgcore.cli import main

source, out, head, relation, tail, position = sys.argv[1:]
small = ["--set=epochs=1", "--set=dimensions=4", "--set=n3=0", "--map=pca", "--sample=20"]
for arguments in (
    ["build", source, "--out", out, "--model=doubled", "--signals=fame,evenness,prototypes", *small],
    ["explain", out, "--head", head, "--relation", relation, "--tail", tail],
    ["presets", out, "--save=famous", "--weight=phi=1", "--weight=beta=0.5", "--weight=evenness=1"],
):
    sys.argv = ["kgcore", *arguments]
    with contextlib.suppress(SystemExit):
        main()

os.environ["KGCORE_WORKSPACE"] = out
Visitor.record_components(pytest.MonkeyPatch())
visitor = Visitor("predict", {"entity": head, "relation": relation})
visitor.send("board", "picked", int(position))
print("On the page:", visitor.text, visitor.data("board"), visitor.widget("selectbox", "Model").options)
"""


def install(site, entry_points):
    (site / "outside-1.dist-info").mkdir(parents=True)
    (site / "outside-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1\n")
    (site / "outside-1.dist-info" / "entry_points.txt").write_text(entry_points)
    shutil.copy(ROOT / "tests" / "fixtures" / "outside.py", site)


def test_a_signal_and_a_model_from_another_package(built, graph, tmp_path):
    install(tmp_path / "site", ENTRY_POINTS)
    folder, (head, relation, tail) = tmp_path / "w", graph.valid[0]
    names = graph.entities.ids[head], graph.relations.ids[relation], graph.entities.ids[tail]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "tests", tmp_path / "site"]))}
    command = [sys.executable, "-c", SCRIPT, built, folder, *names, str(tail)]
    ran = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    commands, _, page = ran.stdout.partition("On the page:")
    for shown in (commands, page):
        assert "Doubled DistMult" in shown and f"{graph.degrees[tail]} facts name it." in shown
        assert "Likes even positions. Its value is" in shown
    assert "evenness alone" in commands and "'key': 'evenness'" in page
    assert "fame alone" in commands and "Named by many facts" in page

    # Here the signal is not installed. The workspace opens without it, and says so.
    path = Store(folder).manifest_path
    content = json.loads(path.read_text())
    content["models"]["doubled"]["function"] = "distmult"
    path.write_text(json.dumps(content))
    with pytest.warns(Notice, match="'fame' is not installed"):
        found = kgcore.open(folder).predict(head=names[0], relation=names[1], preset="famous")
    assert "fame" not in found and found["prototypes"].any() and found["evenness"].any()


def test_a_plug_in_that_fails_to_load_is_left_out(tmp_path, monkeypatch):
    install(tmp_path, "[kgcore.signals]\nbroken = nowhere:Signal\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(Notice, match="nowhere:Signal was left out"):
        assert plugins("kgcore.signals") == {}
