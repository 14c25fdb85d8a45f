import pytest

from kgcore.data.load import load
from kgcore.data.options import ImportMapping, ImportOptions, LinkTable, RowFilter, load_mapping, save_mapping
from kgcore.data.preview import Preview, preview
from kgcore.errors import UserError

GENES = (
    "# Release 3\n# Fields:\n# gene,illness,score,kind\n#\n1,1,0.9,direct\n2,1,0.2,inferred\n3,2,,direct\n4,,1,direct\n"
)


def genes(write, **changes):
    fields = {"file": str(write("in/genes.csv", GENES)), "head": "gene", "tail": "illness", "relation": "causes"}
    return LinkTable(**fields | changes)


@pytest.mark.parametrize(
    ("rule", "heads"),
    [
        ({"column": "score", "op": ">=", "value": 0.9}, ["1"]),
        ({"column": "score", "op": "<", "value": "0.9"}, ["2"]),
        ({"column": "kind", "value": "direct"}, ["1", "3"]),
        ({"column": "4", "op": "!=", "value": "direct"}, ["2"]),
        ({"column": "gene", "op": "not in", "value": ["1", "2"]}, ["3"]),
        ({"column": "kind", "op": "contains", "value": "fer"}, ["2"]),
    ],
)
def test_filters(rule, heads, write, facts):
    graph = load(None, ImportOptions(links=[genes(write, filters=[RowFilter(**rule)])]))
    assert [head for head, _, _ in facts(graph)] == heads


def test_a_saved_mapping_repeats_the_import_after_a_move(write, tmp_path, facts):
    drugs = LinkTable(file=str(write("in/drugs.tsv", "zinc\t2\n")), head=1, tail=2, relation="treats", tail_prefix="i")
    options = ImportOptions(links=[genes(write, head_prefix="g", tail_prefix="i", head_type="gene"), drugs])
    source = {"entities": str(write("in/names.csv", "id,name\ni1,Gout\n"))}
    save_mapping(ImportMapping(source=source, options=options), tmp_path / "in" / "map.json")
    before = load(source, options)
    path = (tmp_path / "in").rename(tmp_path / "moved") / "map.json"
    graph = load(path)
    assert graph.fingerprint == before.fingerprint
    assert facts(graph) == [
        ("g1", "causes", "i1"),
        ("g2", "causes", "i1"),
        ("g3", "causes", "i2"),
        ("zinc", "treats", "i2"),
    ]
    assert list(graph.entities.types) == ["gene"] * 3 + [""] * 3
    assert graph.entities.names[3] == "Gout"
    assert "genes.csv, line 8: skipped 1 row with an empty head or tail." in graph.notes
    assert load(path, ImportOptions(target="treats")).target == 1
    with pytest.raises(UserError, match="already exists"):
        save_mapping(load_mapping(path), path)


def test_ids_shared_by_two_types_are_pointed_out(write):
    graph = load(None, ImportOptions(links=[genes(write, head_type="gene", tail_type="illness")]))
    assert any('"1", "2" kept an earlier type' in note and "head_prefix" in note for note in graph.notes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tail": "disease"}, 'no column "disease".*"gene", "illness"'),
        ({"filters": [{"column": "kind", "op": ">", "value": 1}]}, 'line 5, column "kind": "direct" is not a number'),
        ({"filters": [{"column": "kind", "value": "none"}]}, 'no "causes" facts'),
        ({"file": "absent.csv"}, "Cannot read absent.csv"),
    ],
)
def test_a_wrong_link_table_is_refused(changes, message, write):
    with pytest.raises(UserError, match=message):
        load(None, ImportOptions(links=[genes(write, **changes)]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,r,b\nb,r,c\n", Preview(["1", "2", "3"], [["a", "r", "b"]], ("1", "2", "3"), [])),
        (
            "to,rel,from,n\na,r,b\n",
            Preview(["to", "rel", "from", "n"], [["a", "r", "b", ""]], ("from", "rel", "to"), []),
        ),
        ("drug,gene\nzinc,A\niron,A\n", Preview(["drug", "gene"], [["zinc", "A"]], None, [])),
        ("zinc,A\niron,A\n", Preview(["1", "2"], [["zinc", "A"]], None, [])),
        ("g,d,p\na,b,1\nc,e,2\nf,h,3\n", Preview(["g", "d", "p"], [["a", "b", "1"]], ("g", "d", "p"), [])),
        (GENES, Preview(["gene", "illness", "score", "kind"], [["1", "1", "0.9", "direct"]], None, [])),
    ],
)
def test_preview(text, expected, write):
    assert preview(write("t.csv", text), rows=1) == expected


def test_preview_lists_sheets_and_passes_over_other_sources(write, tmp_path):
    import pandas as pd

    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        for name in ("One", "Two"):
            pd.DataFrame({"x": [name], "y": ["b"]}).to_excel(book, sheet_name=name, index=False)
    assert preview(tmp_path / "b.xlsx") == Preview(["x", "y"], [["One", "b"]], None, ["One", "Two"])
    assert [preview(path) for path in (write("g.ttl.gz", ""), write("g.tar.gz", ""), tmp_path)] == [None] * 3
