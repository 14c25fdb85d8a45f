import json
import zipfile

import pytest

from kgcore.data.load import load
from kgcore.data.options import ImportMapping, ImportOptions, LinkTable, RowFilter, load_mapping, save_mapping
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


def test_an_id_of_two_types_is_refused_until_the_user_says_what_it_is(write):
    links = [genes(write, head_type="gene", tail_type="illness")]
    with pytest.raises(UserError, match=r'"1" has the types "gene", "illness".*--ids-per-type.*--no-ids-per-type'):
        load(None, ImportOptions(links=links))
    apart = load(None, ImportOptions(links=links, ids_per_type=True))
    assert list(apart.entities.ids) == ["gene:1", "gene:2", "gene:3", "illness:1", "illness:2"]
    assert list(load(None, ImportOptions(links=links, ids_per_type=False)).entities.types) == ["gene"] * 3


def test_a_link_table_keeps_its_denied_rows_out_unless_a_filter_asks_for_them(write, facts):
    path = str(write("pairs.csv", "drug,drug name,target,label\nd1,Zinc,t1,1\nd2,Iron,t1,0\nd3,Tin,#N/A,1\n"))
    link = LinkTable(file=path, head="drug", tail="target", relation="binds")
    graph = load(None, ImportOptions(links=[link]))
    assert (facts(graph), list(graph.entities.names)) == ([("d1", "binds", "t1")], ["Zinc", "t1"])
    misses = link.model_copy(update={"relation": "misses", "filters": (RowFilter(column="label", value="0"),)})
    assert facts(load(None, ImportOptions(links=[misses]))) == [("d2", "misses", "t1")]


def test_a_mapping_names_members_sheets_and_columns(write, tmp_path, facts):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("x/a.csv", "how,who,what,negated\nr,1,2,true\n")
        archive.writestr("x/b.csv", "First,1\nSecond,2\n")
    columns = {"head": "who", "relation": "how", "tail": "what", "negated": ""}
    tables = [
        {"file": "all.zip", "member": "x/a.csv", "columns": columns},
        {"file": "all.zip", "member": "x/b.csv", "role": "entities", "columns": {"id": 2, "description": 1}},
    ]
    graph = load(write("map.json", json.dumps({"options": {"tables": tables}})))
    assert (facts(graph), list(graph.entities.descriptions)) == ([("1", "r", "2")], ["First", "Second"])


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
