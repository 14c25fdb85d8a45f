import json

import pandas as pd

from kgcore.data.audit import inspect


def table(text):
    return pd.DataFrame([row.split() for row in text.split(",")])


def counts(audit):
    return {finding.key: finding.count for finding in audit.findings}


def test_leaks_are_counted_and_removed():
    audit = inspect(
        {
            "train": table("a over b, a over b, a over b, c over d, e over f, b under a"),
            "valid": table("d under c, a over b, a over f"),
            "test": table("f under e, c over d, a over f, a over f, y over z, a beside c"),
            "entities": pd.DataFrame({"id": ["a", "b"], "name": ["Ay", "Bee"], "description": ["first", None]}),
        }
    )
    assert counts(audit) == {
        "duplicates_train": 2,
        "duplicates_test": 1,
        "valid_in_train": 1,
        "test_in_train": 1,
        "test_in_valid": 1,
        "inverse_leakage": 2,
        "unseen_test_entities": 2,
        "unseen_test_relations": 1,
        "described": 1,
    }
    report = json.loads(json.dumps(audit.to_dict()))
    assert (report["entities"], report["relations"], report["triples"]) == (8, 3, {"train": 4, "valid": 2, "test": 3})
    assert [finding["level"] for finding in report["findings"]] == ["warning"] * 6 + ["info"] * 3
    assert "Removed 2 duplicates from train." in audit.graph.notes


def test_a_join_is_found_and_a_mere_subset_of_one_is_not():
    rows = [(f"land{city % 3}", "has", f"city{city}") for city in range(12)]
    rows += [(f"p{i}", "born in", f"city{i % 12}") for i in range(60)]
    rows += [(f"p{i}", "citizen of", f"land{i % 3}") for i in range(60)]
    rows += [(f"p{i}", "ruled", f"land{i % 3}") for i in range(11)]
    [finding] = [finding for finding in inspect(pd.DataFrame(rows)).findings if finding.key == "joins"]
    assert '"citizen of" is "born in", then "has" backwards' in finding.text
    assert '"ruled" is' not in finding.text


def test_ids_that_look_alike_are_kept_apart_and_reported():
    audit = inspect(table("Oslo in Norway, oslo. In Norway, Ｏslo in Europe"))
    assert counts(audit) == {"lookalike_entity_ids": 2, "lookalike_relation_ids": 1, "described": 0}
    assert len(audit.graph.entities) == 5
