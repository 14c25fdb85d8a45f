from dataclasses import replace

import pandas as pd

from kgcore.analysis.discovery import _barred
from kgcore.data.audit import inspect
from kgcore.storage.graphs import open_graph, save_graph
from kgcore.storage.store import Store


def test_synonyms_and_denied_facts_are_kept_and_leave_the_fingerprint_alone(tmp_path):
    audit = inspect(
        {
            "triples": pd.DataFrame([("a", "r", "b"), ("b", "r", "c")]),
            "denied": pd.DataFrame([("a", "r", "c"), ("a", "r", "b"), ("a", "r", "unknown")]),
            "entities": pd.DataFrame({"id": ["a", "b"], "synonyms": ["Alpha| Ay", None]}),
        }
    )
    assert {each.key: each.count for each in audit.findings} == {"stated_and_denied": 1, "denied": 3, "described": 0}
    store = Store(tmp_path)
    graph = open_graph(store, save_graph(store, audit.graph))
    assert graph.entities.synonyms == {"a": ("Alpha", "Ay")}
    assert graph.denied == (("a", "r", "b"), ("a", "r", "c"), ("a", "r", "unknown"))
    assert set(_barred(graph, ()).answers(0, 0).tolist()) == {1, 2}
    assert graph.fingerprint == replace(graph, denied=(), entities=replace(graph.entities, synonyms={})).fingerprint
