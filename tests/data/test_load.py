import io
import os
import subprocess
import sys
import tarfile
import threading
import zipfile

import pandas as pd
import pytest

from kgcore.data.load import load
from kgcore.data.names import relation_names
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError

FOLDER = {
    "train.tsv": "m\tr\tb\nb\tr\tc\nc\ts\tm\n",
    "dev.csv": "m,r,c\n",
    "test.txt": "a\tq\tb\nb\ts\tm\n",
    "entities.tsv": "type\tid\tname\tdescription\nx\tb\tBee\tbuzzes\n\tm\tEm\t\nx\tc\t\tsea\ny\tgone\tGone\tnowhere\n",
    "relations.csv": "id,label\nr,rules\n",
    "notes.md": "Remarks",
}


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return path
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.fixture
def folder(write):
    return lambda files: [write(f"g/{name}", text) for name, text in files.items()][0].parent  # noqa: RUF015


@pytest.mark.parametrize("form", ["folder", "g.zip", "g.tar.gz"])
def test_a_folder_or_archive_keeps_its_split_and_text(form, folder, tmp_path):
    wrapped = {f"g/{name}": text for name, text in FOLDER.items()} | {"__MACOSX/g/._train.tsv": "x"}
    graph = load(folder(FOLDER) if form == "folder" else pack(tmp_path / form, wrapped))
    assert graph.name == "g"
    assert list(graph.entities.ids) == ["b", "c", "m", "a"]
    assert list(graph.entities.names) == ["Bee", "c", "Em", "a"]
    assert list(graph.entities.descriptions) == ["buzzes", "sea", "", ""]
    assert list(graph.entities.types) == ["x", "x", "", ""]
    assert list(graph.relations.names) == ["rules", "s", "q"]
    assert graph.train.tolist() == [[2, 0, 0], [0, 0, 1], [1, 1, 2]]
    assert graph.valid.tolist() == [[2, 0, 1]]
    assert graph.test.tolist() == [[3, 2, 0], [0, 1, 2]]
    assert "notes.md" in graph.notes[0]
    assert graph.notes[1].endswith('left out 1 id that no fact names: "gone".')


@pytest.mark.parametrize("form", ["g.zip", "g.tar.gz"])
def test_an_archive_writes_nothing(form, tmp_path, monkeypatch, facts):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    path = pack(tmp_path / "inner" / form, {"../train.tsv": "a\tr\tb\n", f"{tmp_path}/other.bin": "x"})
    assert facts(load(path)) == [("a", "r", "b")]
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_a_link_in_an_archive_is_not_followed(tmp_path, write):
    with tarfile.open(tmp_path / "g.tar", "w") as archive:
        link = tarfile.TarInfo("train.tsv")
        link.type, link.linkname = tarfile.SYMTYPE, str(write("private.tsv", "a\tr\tb\n"))
        archive.addfile(link)
    with pytest.raises(UserError, match="no train or triples file"):
        load(tmp_path / "g.tar")


@pytest.mark.parametrize("with_valid", [False, True])
def test_the_test_file_changes_nothing_that_is_learned(with_valid):
    train = pd.DataFrame([(f"e{i}", "/x/y/z", f"e{i * j % 23}") for i in range(23) for j in range(2, 6)])
    source = {"train": train} | ({"valid": pd.DataFrame([("e1", "/x/y/z", "v")])} if with_valid else {})
    one = load(source | {"test": pd.DataFrame([("e1", "/x/y/z", "e22")])})
    two = load(source | {"test": pd.DataFrame([("a", "/a/y/z", "e1"), ("e1", "/x/y/z", "v"), train.iloc[5].tolist()])})
    assert len(one.valid) > 0
    assert one.train.tolist() == two.train.tolist()
    assert one.valid.tolist() == two.valid.tolist()
    assert list(two.entities.ids[: len(one.entities)]) == list(one.entities.ids)
    assert (list(one.relations.names), list(two.relations.names)) == (["y z"], ["y z", "a y z"])


def test_described_only_drops_facts_but_keeps_described_entities(folder, facts):
    entities = "id,description\na,one\nb,two\nc,three\nd,\n"
    path = folder({"triples.csv": "a,r,b\nc,s,d\n", "entities.csv": entities})
    graph = load(path, ImportOptions(described_only=True))
    assert (list(graph.entities.ids), list(graph.relations.ids)) == (["a", "b", "c"], ["r"])
    assert facts(graph) == [("a", "r", "b")]
    assert "Left out 1 entity without a description, and with them 1 fact." in graph.notes
    with pytest.raises(UserError, match="--described-only leaves no facts"):
        load(path / "triples.csv", ImportOptions(described_only=True))


def test_a_target_goes_by_name_and_says_what_it_lacks(folder):
    path = folder(FOLDER)
    graph = load(path, ImportOptions(target="Rules", holdout=0.2))
    assert graph.target == 0
    assert graph.notes[-2].startswith("--holdout was not used")
    assert graph.notes[-1].startswith('Test has no "Rules" facts')
    with pytest.raises(UserError, match='Train has no "q" fact'):
        load(path, ImportOptions(target="q"))


def test_of_two_rows_for_one_id_the_first_is_kept_and_said(folder):
    graph = load(folder({"facts.csv": "a,r,b\n", "nodes.csv": "a,First\na,Second\n"}))
    assert list(graph.entities.names) == ["First", "b"]
    assert 'nodes.csv: kept the first of several different rows for 1 id: "a".' in graph.notes


OPENKE = {
    "entity2id.txt": "3\nNew York\t1\nUSA\t0\nidle\t2\n",
    "relation2id.txt": "1\nin 0\n",
    "train2id.txt": "1\n1 0 0\n",
}


def test_openke_lists_head_tail_relation(folder, facts):
    graph = load(folder(OPENKE | {"test2id.txt": "1\n0 1 0\n"}))
    assert (facts(graph, "train"), facts(graph, "test")) == ([("New York", "in", "USA")], [("USA", "in", "New York")])
    assert "entity2id.txt: left out 1 id that no fact names." in graph.notes


def test_kg_bert_text(folder):
    files = {"train.tsv": "1\t_r\t2\n", "entities.txt": "1\n2\n", "relation2text.txt": "_r\tis near\n"}
    graph = load(folder(files | {"entity2text.txt": "1\toak, a tree, tall\n2\tfir, another\n"}))
    assert (list(graph.entities.names), list(graph.relations.names)) == (["oak", "fir"], ["is near"])
    assert list(graph.entities.descriptions) == ["a tree, tall", "another"]
    graph = load(folder({"entity2text.txt": "1\tOak\n", "entity2textlong.txt": '1\t"A \\"tree\\".\\nTall."@en\n'}))
    assert (graph.entities.names[0], graph.entities.descriptions[0]) == ("Oak", 'A "tree". Tall.')


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.tsv": "a\tr\tb", "train.csv": "a,r,b"}, "more than one train file"),
        ({"one.tsv": "a\tr\tb", "two.tsv": "a\tr\tb"}, "no train or triples file.*one.tsv, two.tsv"),
        ({"train.csv": "a,r,b", "entities.csv": "id,name\n,Nobody\n"}, "entities.csv, line 2: the id is missing"),
        ({"train.csv": "a,r,b", "entity2text.txt": "a\tA\nb\tB\tmore\n"}, "line 2 has more values"),
        (OPENKE | {"train2id.txt": "2\n1 0 0\n"}, "promises 2 rows, but 1 follow"),
        (OPENKE | {"train2id.txt": "1\n0 0 1\n"}, "line 2: 1 is not in relation2id.txt"),
        (OPENKE | {"entity2id.txt": "a 0\nb 0\n"}, "entity2id.txt, line 2"),
        ({"train2id.txt": "1\n0 1 0\n"}, "Put entity2id.txt beside it"),
        ({"g.nt": "<a:a> <a:r> <a:b> .\n<a:a> <a:r> .\n"}, "g.nt, line 2"),
    ],
)
def test_a_broken_folder_is_refused(files, message, folder):
    with pytest.raises(UserError, match=message):
        load(folder(files))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("fb15k-273", "no file or folder.*fb15k-237"),
        ("~no-such-user/x.csv", "no file or folder"),
        ("~no-such-user/x.json", "Cannot read"),
        (None, "no facts"),
        ({"dev": "x"}, "Unknown role"),
        (3, "int"),
    ],
)
def test_a_wrong_source_is_refused(source, message):
    with pytest.raises(UserError, match=message):
        load(source)


TURTLE = """
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:vie a :City ; rdfs:label "Wien"@de, "Vienna"@en ; rdfs:comment "A capital." ; :people 2000000 ;
     :locatedIn :Lower_Austria ; :near [ :locatedIn :Lower_Austria ] .
:near rdfs:label "is close to" .
"""


def test_turtle_labels_and_comments_become_text(write):
    graph = load(write("g.ttl", TURTLE))
    assert list(graph.entities.names) == ["_:g-1", "City", "Lower Austria", "Vienna"]
    assert (graph.entities.descriptions[3], graph.entities.types[3]) == ("A capital.", "City")
    assert list(graph.relations.names) == ["located in", "is close to", "type"]
    assert len(graph.train) == 4
    assert 'left out 1 statement with a value in place of an entity: "people"' in graph.notes[0]


def test_labels_in_a_test_file_reach_only_its_own_entities(folder):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    test = f'<x:a> <x:r> <x:c> .\n<x:a> {label} "A" .\n<x:c> {label} "C" .\n'
    graph = load(folder({"train.nt": "<x:a> <x:r> <x:b> .\n", "test.nt": test}))
    assert list(graph.entities.names) == ["x:a", "x:b", "C"]


def test_relation_names_are_readable_and_distinct():
    names = {
        "/film/film/genre": "film genre",
        "/tv/show/cast./tv/role/actor": "show cast actor",
        "_has_part": "has part",
        "wasBornIn": "was born in",
        "http://a.org/one#name": "one name",
        "http://a.org/two#name": "two name",
        "part_of": "part_of",
        "part of": "part of",
        "and/or": "and/or",
        "_": "_",
    }
    assert relation_names(list(names)) == list(names.values())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such pipes.")
def test_a_pipe_is_read_once(tmp_path, facts):
    os.mkfifo(pipe := tmp_path / "piped")
    threading.Thread(target=pipe.write_text, args=("a\tr\tb\n",), daemon=True).start()
    assert facts(load(pipe)) == [("a", "r", "b")]


def test_the_demo_loads_without_heavy_libraries():
    heavy = {"pandas", "pyarrow", "pooch", "openpyxl", "pyoxigraph", "torch"}
    code = (
        "import sys, kgcore.data.export, kgcore.data.audit; from kgcore.data.load import load; "
        f"load('demo'); print({heavy} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
