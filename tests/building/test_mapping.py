"""UMAP itself takes minutes to compile, so two of the vectors' coordinates stand in for it."""

import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from kgcore.building import background, mapping
from kgcore.building.build import build
from kgcore.workspace import maps
from kgcore.workspace.workspace import Workspace


@pytest.fixture
def popen(monkeypatch, tmp_path):
    monkeypatch.setattr(maps, "_umap", lambda vectors, seed: vectors[:, :2].copy())
    monkeypatch.setattr(maps, "compiled_mark", lambda: tmp_path / "compiled")
    monkeypatch.setattr(mapping.os, "nice", Mock(), raising=False)
    monkeypatch.setattr(background.subprocess, "Popen", popen := Mock())
    return popen


@pytest.fixture
def quick(graph, request_for, tmp_path):
    def run(**options):
        build(graph, tmp_path / "w", request_for([], {"epochs": 1}, **{"sample": 20, "map": None} | options))
        return Workspace(tmp_path / "w")

    return run


def test_only_a_machines_first_umap_is_left_to_the_background(popen, quick, tmp_path):
    opened = quick()
    assert (opened.model().map_methods, opened.model().warnings) == (["pca"], ())
    assert popen.call_args.args[0][-2:] == [mapping.__name__, str((tmp_path / "w").resolve())]
    unread = Workspace(tmp_path / "w")
    mapping._in_background(tmp_path / "w")
    drawn = Workspace(tmp_path / "w").model()
    assert drawn.map_methods == ["umap", "pca"]
    assert np.array_equal(drawn.map("pca").points, unread.model().map().points)
    assert quick(name="second").model("second").map_methods[0] == "umap" and popen.call_count == 1


def test_a_build_that_names_umap_waits_for_one_that_was_left(popen, quick):
    quick()
    assert quick(map="umap").model().map_methods[0] == "umap" and popen.call_count == 1


@pytest.mark.parametrize("meanwhile", ["trained again", "deleted"])
def test_a_late_map_is_not_put_on_what_has_changed(popen, quick, monkeypatch, tmp_path, meanwhile):
    def slow(vectors, seed):
        shutil.rmtree(tmp_path / "w") if meanwhile == "deleted" else quick(seed=1, overwrite=True, map="pca")
        return vectors[:, :2].copy()

    quick()
    monkeypatch.setattr(maps, "_umap", slow)
    mapping._in_background(tmp_path / "w")
    if meanwhile == "deleted":
        assert not (tmp_path / "w").exists()
    else:
        assert Workspace(tmp_path / "w").model().map_methods == ["pca"]
