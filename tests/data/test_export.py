import json
import re
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgcore.data.export import read_queries, to_csv_bytes, write_table
from kgcore.data.load import load
from kgcore.data.markup import printable
from kgcore.data.readers.grid import as_id, tidy
from kgcore.errors import UserError

FRAME = pd.DataFrame({"=name": ["=1+1", "-2", "'@x", "#N/A", None], "score": [-1.5, 2, 3, 4, None]})
AWKWARD = st.sampled_from(
    ["NA", "007", "=1+1", '"', '""', "'", "#", ",", ";", "|", "\t", "\n", "\\", "é", "\x1b", "head"]
)
PIECES = AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), max_size=4)
TEXT = st.lists(PIECES, min_size=1, max_size=3).map("".join).map(tidy).map(as_id).filter(bool)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(rows=st.lists(st.tuples(TEXT, TEXT, TEXT, TEXT), min_size=1, max_size=4, unique_by=lambda row: row[0]))
def test_any_ids_and_text_survive_export_and_import(suffix, rows, tmp_path_factory, facts):
    if suffix == "tsv":  # a cell with both would pass for rows between stray quotes
        rows = [tuple(cell.replace("\t", "→") if "\n" in cell else cell for cell in row) for row in rows]
    folder = tmp_path_factory.mktemp("trip")
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail", "description"])
    write_table(frame.iloc[:, :3], folder / f"triples.{suffix}")
    write_table(frame.iloc[:, ::3].rename(columns={"head": "id"}), folder / f"entities.{suffix}")
    graph = load(folder)

    def restored(text):
        return re.sub(r"^'(?='*(\s*[=+\-@]|\t))", "", text) if suffix.endswith("sv") else text

    assert sorted(tuple(map(restored, fact)) for fact in facts(graph)) == sorted(row[:3] for row in rows)
    described = zip(graph.entities.ids, graph.entities.descriptions, strict=True)
    assert {restored(id_): restored(text) for id_, text in described if text} == {row[0]: row[3] for row in rows}


def test_csv_guards_text_and_leaves_numbers():
    expected = "\ufeff'=name,score\r\n'=1+1,-1.5\r\n'-2,2.0\r\n''@x,3.0\r\n#N/A,4.0\r\n,\r\n"
    assert to_csv_bytes(FRAME).decode() == expected
    assert FRAME.iloc[0, 0] == "=1+1"


def test_xlsx_stores_text_as_text(tmp_path):
    sheet = openpyxl.load_workbook(write_table(FRAME, tmp_path / "t.xlsx")).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [("=1+1", "s"), (-1.5, "n")]
    assert {cell.data_type for cell in sheet["A"][:5]} == {"s"}
    with pytest.raises(UserError, match="32,767"):
        write_table(pd.DataFrame({"text": ["a" * 40_000]}), tmp_path / "long.xlsx")


def test_nothing_is_overwritten_unasked(write):
    path = write("t.json", "mine")
    with pytest.raises(UserError, match="already exists"):
        write_table(FRAME, path)
    assert path.read_text() == "mine"
    assert json.loads(write_table(FRAME, path, overwrite=True).read_text())[0] == {"=name": "=1+1", "score": -1.5}
    with pytest.raises(UserError, match=r"\.parquet"):
        write_table(FRAME, path.with_suffix(".pkl"))


def test_printable_spells_out_what_a_terminal_obeys():
    assert printable("\x1b[2Jé\r\u202e\tok\n") == "\\x1b[2Jé\\r\\u202e\tok\n"
    everything = printable("".join(map(chr, range(0xE000))))
    assert {c for c in everything if unicodedata.category(c) in ("Cc", "Cs")} == {"\t", "\n"}


@pytest.fixture(scope="module")
def graph():
    return load(pd.DataFrame([("ann", "knows", "bob"), ("bob", "likes", "cat")]))


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("ann\tlikes\t?\n\tknows\tBob\nann\tknows\n", [(0, 1), (1, 2), (0, 0)]),
        ("tail,relation,head,remark\ncat,likes,?,why\n", [(2, 3)]),
        ("head,relation\nbob,knows\n", [(1, 0)]),
    ],
)
def test_queries_become_directed_relations(text, queries, write, graph):
    assert read_queries(write("q.txt", text), graph) == queries


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ann,knows,bob", "give a relation and one entity"),
        ("?,knows,", "give a"),
        ("anne,knows,?", 'Did you mean "ann"'),
    ],
)
def test_a_wrong_query_names_its_line(row, message, write, graph):
    with pytest.raises(UserError, match=f"q.csv, line 2: .*{message}"):
        read_queries(write("q.csv", f"ann,knows,?\n{row}\n"), graph)


def test_queries_in_another_encoding_are_refused_without_naming_an_option(write, graph):
    with pytest.raises(UserError, match=r"q.csv, line 2: not UTF-8 text. Save the file as UTF-8.$"):
        read_queries(write("q.csv", "ann,knows,?\nZoë,knows,?\n".encode("cp1252")), graph)
