import bz2
import datetime
import gzip
import json
import lzma
import uuid

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError

FACTS = [("Zoë", "lives in", "Malmö"), ("Zoë", "works at", "Café 9"), ("ann", "lives in", "Malmö")]
TSV = "".join("\t".join(fact) + "\n" for fact in FACTS)
CSV = TSV.replace("\t", ",")
SAVED = {
    "plain.tsv": TSV,
    "windows.tsv": "\ufeff" + TSV.replace("\n", "\r\n"),
    "mac.txt": TSV.replace("\n", "\r"),
    "unicode text.txt": TSV.encode("utf-16"),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "packed.csv.xz": lzma.compress(CSV.encode()),
    "web spaces.csv": CSV.replace("lives in", "lives\xa0in", 1),
    "rows.json": json.dumps(FACTS),
    "records.jsonl": "".join(json.dumps({"object": t, "subject": h, "predicate": r}) + "\n" for h, r, t in FACTS),
    "packed.TSV.GZ": gzip.compress(TSV.encode()),
    "semicolons.csv": TSV.replace("\t", ";"),
    "pipes.txt": TSV.replace("\t", "|"),
    "tabs.csv": TSV,
    "hinted.csv": "sep=;\n" + TSV.replace("\t", ";"),
    "spaced.csv": CSV.replace(",", " ,\xa0") + "\n  \n,,\n",
    "decomposed.tsv": TSV.replace("ë", "e\u0308", 1),
    "header.csv": "Head,Relation,Tail\n" + CSV,
    "letters.tsv": "s\tp\to\n" + TSV,
    "own words.csv": "person,relation,place\n" + CSV,
    "commented header.tsv": "# made by hand\n# head\trelation\ttail\n" + TSV + "# the end\n",
    "title.tsv": "Who is where\n\n" + TSV,
    "details.csv": "Report,,\nExported by,me,\n,,\nsubject,predicate,object\n" + CSV,
    "joined.csv": "head,relation,tail\n" + CSV.replace("\nann", "\nhead,relation,tail\nann"),
    "trailing.csv": CSV.replace("\n", ",\n"),
    "all quoted.tsv": "".join("\t".join(f'"{cell}"' for cell in fact) + "\n" for fact in FACTS),
    "reordered.csv": ",tail_id,Source,edge type\n" + "".join(f"{i},{t},{h},{r}\n" for i, (h, r, t) in enumerate(FACTS)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_graph(name, write, facts):
    assert facts(load(write(name, SAVED[name]))) == FACTS


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("web spaces.csv", "unusual spaces"),
        ("decomposed.tsv", "composed accents in 1 value"),
        ("details.csv", 'skipped 2 lines above the table, starting with "Report"'),
        ("joined.csv", "line 4: skipped 1 repeated header"),
        ("commented header.tsv", "line 6: skipped 1 # comment"),
        ("own words.csv", "line 1 was read as a header"),
        ("reordered.csv", 'columns not used: "1"'),
    ],
)
def test_what_was_changed_is_said(name, note, write):
    assert note in " ".join(load(write(name, SAVED[name])).notes)


def test_ids_that_look_like_numbers_or_gaps_stay_as_written(write):
    ids = ["01", "1", "1.0", "1e3", "1000", "NaN", "NULL", "n/a", "false", "-"]
    path = write("ids.csv", "".join(f"{a},is,{b}\n" for a, b in zip(ids[::2], ids[1::2], strict=True)))
    assert list(load(path).entities.ids) == sorted(ids)


def test_quotes_and_hashes_are_text_in_a_tsv(write, facts):
    rows = [('"Help', "by", "F#"), ('"Low"', "by", '7" single'), ("#9 Dream", "by", 'Jo"')]
    assert facts(load(write("q.tsv", "\n".join(map("\t".join, rows))))) == rows


def test_spaces_separate_when_nothing_else_does(write, facts):
    assert facts(load(write("s.txt", "a  r b\n b r c,d\nc r a\n"))) == [
        ("a", "r", "b"),
        ("b", "r", "c,d"),
        ("c", "r", "a"),
    ]


def test_a_fact_in_header_words_is_still_a_fact(write):
    assert len(load(write("w.tsv", "head\trelation\tbody\narm\trelation\tbody\n")).train) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,r,b\n\nb,r,c\nc,r\n", r"t.csv, line 4: the tail \(column 3\) is missing"),
        ('a,r,"two\nlines"\n,r,c\n', r"line 3: the head \(column 1\) is missing"),
        ("a,r,b\nb,r,Acme, Ltd\nc,r,d\n", "line 2 has more values.*quotes"),
        ('a,r,b\nb,r,"open\nc,r,d\n', "line 2: a value opens with a quote"),
        ("a,b\nc,d\n", "2 columns.*link table"),
        ("head,relation\na,r\n", "The tail column is missing"),
        ("head,head,relation,tail\na,b,r,c\n", "--columns"),
        ("", "holds no facts"),
        ("head,relation,tail\n", "holds no facts"),
        (bytes(range(256)) * 4, "not UTF-8 text.*--encoding"),
        ("a,r,b\nb,r,#N/A\n", r"line 2: the tail \(column 3\) is #N/A, which a failed formula"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(content, message, write):
    with pytest.raises(UserError, match=message):
        load(write("t.csv", content))


@pytest.mark.parametrize(
    ("content", "flag", "options", "first"),
    [
        ("a;b,c;d,e\n", "--separator", {"separator": "semicolon"}, ("a", "b,c", "d,e")),
        ("a,r,b,7\nb,r,c,8\n", "--columns", {"columns": "3,2,1"}, ("b", "r", "a")),
        ("n,Who,how,what\n1,a,r,b\n", "--columns", {"columns": "what,how,who"}, ("b", "r", "a")),
        ("Drug,Effect,Ill\na,r,b\nb,r,c\nc,r,d\n", "--header", {"header": True}, ("a", "r", "b")),
        ("Drug,Effect,Ill\na,r,b\nb,r,c\nc,r,d\n", "--no-header", {"header": False}, ("Drug", "Effect", "Ill")),
        ("a,r,b\nhead,relation,tail\nx,r,y\n", "--header", {"header": True}, ("x", "r", "y")),
        ("ann,likes,bob\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, ("ann", "likes", "bob")),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(content, flag, options, first, write, facts):
    path = write("t.csv", content)
    with pytest.raises(UserError, match=flag):
        load(path)
    assert facts(load(path, ImportOptions(**options)))[0] == first


def test_an_unknown_column_lists_the_real_ones(write):
    with pytest.raises(UserError, match=r'no column "wat".*"who", "how", "what"'):
        load(write("t.csv", "who,how,what\na,r,b\n"), ImportOptions(columns="who,how,wat"))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_read_as_it_shows(tmp_path, facts):
    rows = [["Events"], [], [None, "head", "relation", "tail"], [None, 12.0, "on", datetime.date(2020, 2, 29)]]
    path = workbook(tmp_path / "b.xlsx", About=[["Read me"]], Data=[*rows, [None, 7, "costs", 1.5]])
    book = openpyxl.load_workbook(path)
    book["Data"]["B5"].number_format = "000"
    book.save(path)
    graph = load(path)
    assert facts(graph) == [("007", "costs", "1.5"), ("12", "on", "2020-02-29")]
    assert 'b.xlsx: sheets not used: "About".' in graph.notes


def test_several_sheets_need_a_choice(tmp_path, facts):
    path = workbook(tmp_path / "b.xlsx", Old=[["a", "r", "b"]], New=FACTS)
    with pytest.raises(UserError, match=r'"Old", "New".*--sheet'):
        load(path)
    with pytest.raises(UserError, match='no sheet "Newer"'):
        load(path, ImportOptions(sheet="Newer"))
    assert facts(load(path, ImportOptions(sheet="New"))) == FACTS


@pytest.mark.parametrize("parquet", [False, True])
def test_typed_columns_become_plain_ids(parquet, tmp_path, facts):
    columns = {"tail": [7.0, 2.5], "head": [2**60 + 1, 7], "relation": pd.Categorical(["r", "s"]), "tags": [[1], []]}
    frame = pd.DataFrame(columns, index=[5, 9])
    frame.to_parquet(tmp_path / "f.parquet")
    graph = load(tmp_path / "f.parquet" if parquet else frame)
    assert facts(graph) == [("1152921504606846977", "r", "7"), ("7", "s", "2.5")]
    assert graph.notes[0].endswith('columns not used: "tags".')


def test_columns_of_any_type_can_stand_unused_in_parquet(tmp_path, facts):
    key = uuid.UUID(int=7)
    columns = {"key": pa.array([key.bytes], pa.uuid()), "half": pa.array([1.5], pa.float32()).cast(pa.float16())}
    columns |= {"nothing": pa.nulls(1), "about": [{"a": 1}], "head": ["a"], "relation": ["r"], "tail": ["b"]}
    pq.write_table(pa.table(columns), tmp_path / "f.parquet")
    assert facts(load(tmp_path / "f.parquet")) == [("a", "r", "b")]
    assert facts(load(tmp_path / "f.parquet", ImportOptions(columns="key,relation,tail"))) == [(str(key), "r", "b")]


def test_a_gap_in_a_frame_is_not_an_entity():
    with pytest.raises(UserError, match="row 2: the tail"):
        load(pd.DataFrame([["a", "r", "b"], ["b", "r", None]]))


@pytest.mark.parametrize("name", ["f.xlsx", "f.parquet", "f.zip", "f.tar.gz", "f.tsv.gz", "f.xls"])
def test_a_damaged_file_is_refused_by_name(name, write):
    with pytest.raises(UserError, match=name):
        load(write(name, gzip.compress(TSV.encode())[:30] if name.endswith("gz") else b"PK\x03\x04 cut off"))


@pytest.mark.parametrize(
    ("name", "content", "format_"),
    [
        ("g.graphml", "", "GraphML"),
        ("g.xml", '<?xml version="1.0"?>\n<gexf version="1.3">', "GEXF"),
        ("g.pkl", "", "pickle"),
        ("g.csv", "<!DOCTYPE html>\n<html>a,b,c", "HTML"),
        ("g.owl", "Prefix(:=<http://example.org/>)", "OWL functional syntax"),
        ("g.owl", '<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#">', "OWL/XML"),
        ("g.tsv", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_its_name(name, content, format_, write):
    path = write(f"alone/{name}", content)
    for source in (path, path.parent):
        with pytest.raises(UserError, match=f"{name} is in the {format_} format"):
            load(source)
