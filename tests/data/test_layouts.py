import gzip
import io
import json
import random

import pandas as pd
import pytest
from orchard import FACTS, NUMBERS, SENTENCES, TYPES, edges, nodes, sentences, workbook

from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.data.readers.layouts import FACT_LAYOUTS
from kgcore.errors import UserError

PLAIN = edges("", "{h}\t{r}\t{t}")
IN_NUMBERS = edges("", "{H}\t{R}\t{T}")
RELATION_NUMBERS = "0\tgrows_on\n1\tshades\n"


def parquet(rows):
    saved = io.BytesIO()
    pd.DataFrame(rows, columns=["head", "relation", "tail"]).to_parquet(saved)
    return saved.getvalue()


UNTYPED = {
    "provenance beside start and end": {"g.csv": edges("source,START_ID,TYPE,END_ID", "survey,{h},{r},{t}")},
    "provenance beside source ids": {"g.csv": edges("source,source_id,type,target_id", "survey,{h},{r},{t}")},
    "dates beside head and tail": {"g.csv": edges("from,to,head,rel,tail", "2001,2002,{h},{r},{t}")},
    "predicate beside relation": {"g.csv": edges("relation,subject,predicate,object", "RO:1,{h},ex:{r},{t}")},
    "Gephi": {"g.csv": edges("Source,Target,Type,Id,Label,Weight", "{h},{t},Undirected,{i},{r},1")},
    "Gephi with a typo": {"g.csv": edges("Source,Target,Type,Label", "{h},{t},Directed,{r}").replace("ed,", "d,", 1)},
    "row numbers as floats": {"train.tsv": PLAIN, "entities.tsv": nodes("Made\ttoday", "{e}\t{E}.0")},
    "a constant type": {"g.csv": edges("from,to,type,label", "{h},{t},edge,{r}")},
    "Chinese": {"g.csv": edges("头实体,尾实体,关系", "{h},{t},{r}")},
    "KGTK": {
        "g.tsv": edges("id\tnode1\tlabel\tnode2", "e{i}\tQ{H}\t{r}\tQ{T}")
        + nodes("", "l{E}\tQ{E}\tlabel\t'{e}'@en\nd{E}\tQ{E}\tlabel\t'Baum'@de")
        + 'v1\tQ0\theight\t+3.5\nv2\tQ0\tcode\t"A1"\nv3\tQ0\tplanted\t^1990-01-01T00:00:00Z/9\nq1\te0\tsays\tQ1\n'
    },
    "LibKGE": {
        "train.del": IN_NUMBERS,
        "train_sample.del": "0\t0\t4\n",
        "entity_ids.del": nodes("", "{E}\t{X}"),
        "entity_strings.del": nodes("", "{X}\t{e}"),
        "relation_ids.del": RELATION_NUMBERS,
        "dataset.yaml": "dataset:",
    },
    "RotatE": {"train.txt": PLAIN, "entities.dict": nodes("", "{E}\t{e}"), "relations.dict": RELATION_NUMBERS},
    "numbers of a dict": {
        "train.txt": IN_NUMBERS,
        "entities.dict": nodes("", "{E}\t{e}"),
        "relations.dict": RELATION_NUMBERS,
    },
    "numbers of a JSON": {"train.txt": edges("", "{H}\t{r}\t{T}"), "entity2id.json": json.dumps(NUMBERS)},
    "a row number after the id": {"train.tsv": PLAIN, "entities.tsv": nodes("", "{e}\t{E}")},
    "a row number before the id": {"train.tsv": PLAIN, "entities.tsv": nodes("", "{E}\t{e}")},
    "a name before the number": {"train.tsv": edges("", "{H}\t{r}\t{T}"), "entities.tsv": nodes("", "{e}\t{E}")},
    "CoDEx": {
        "train.txt": edges("", "Q{H}\tP{R}\tQ{T}"),
        "test_negatives.txt": "Q4\tP1\tQ0\n",
        "entities.json": json.dumps({f"Q{number}": {"label": name, "wiki": ""} for name, number in NUMBERS.items()}),
        "relations.json": json.dumps({"P0": {"label": "grows on"}, "P1": {"label": "shades"}}),
    },
    "Spark's shards": {
        "part-00000-ab.snappy.parquet": parquet(FACTS[:3]),
        "part-00001-ab.snappy.parquet": parquet(FACTS[3:]),
        "_SUCCESS": "",
    },
    "Hugging Face's shards": {
        "README.md": "About",
        "data/train-00000-of-00002.parquet": parquet(FACTS[:3]),
        "data/train-00001-of-00002.parquet": parquet(FACTS[3:6]),
        "data/test-00000-of-00001.parquet": parquet(FACTS[6:]),
    },
    "shards in a folder for each split": {
        "train/0.parquet": parquet(FACTS[:3]),
        "train/1.parquet": parquet(FACTS[3:6]),
        "test/0.parquet": parquet(FACTS[6:]),
    },
}
TYPED = {
    "Hetionet": {
        "net-v1.0-edges.sif.gz": gzip.compress(edges("source\tmetaedge\ttarget", "x{H}\t{r}\tx{T}").encode()),
        "net-v1.0-nodes.tsv": nodes("id\tname\tkind", "x{E}\t{e}\t{type}"),
        "metaedges.tsv": "metaedge\tabbreviation\tedges\n",
    },
    "KGX": {
        "a_edges.tsv": edges("id\tsubject\tpredicate\tobject", "e{i}\tX:{H}\tbiolink:{r}\tX:{T}"),
        "a_nodes.tsv": nodes("id\tcategory\tname", "X:{E}\t{type}|thing\t{e}"),
    },
    "KGX from two origins": {
        "a_edges.tsv": edges("subject\tpredicate\tobject", "X:{H}\t{r}\tX:{T}").rpartition("X:0")[0],
        "b_edges.tsv": "subject\tpredicate\tobject\nX:0\tshades\tX:3\n",
        "a_nodes.tsv": nodes("id\tcategory\tname", "X:{E}\t{type}\t{e}"),
    },
    "KGX as JSON": {
        "g.json": json.dumps(
            {
                "nodes": [{"id": name, "category": [kind, "thing"]} for name, kind in TYPES.items()],
                "edges": [{"subject": h, "predicate": r, "object": t} for h, r, t in FACTS],
            }
        )
    },
    "PrimeKG in one table": {
        "kg.csv": edges(
            "relation,display_relation,x_index,x_id,x_type,x_name,y_index,y_id,y_type,y_name",
            "{r},near,{H},1,{ht},{h},{T},1,{tt},{t}",
        )
    },
    "PrimeKG in two": {
        "edges.csv": edges("relation,x_index,y_index", "{r},{H},{T}"),
        "nodes.csv": nodes("node_index,node_id,node_type,node_name", "{E},{X},{type},{e}"),
    },
    "DRKG": {
        "drkg.tsv": edges("", "{ht}::{H}\t{r}\t{tt}::{T}"),
        "entity2src.tsv": nodes("", "{type}::{E}\tsurvey\tcensus"),
        "relation_glossary.tsv": "Relation-name\tData-source\tDescription\nshades\tsurvey\tkeeps light off\n",
        "names.tsv": nodes("id\tname", "{type}::{E}\t{e}"),
    },
    "neo4j-admin": {
        "things.csv": nodes("key:ID(Thing),name:string,:LABEL", "{E},{e},{type};Thing"),
        "growing.csv": edges(":START_ID(Thing),since:int,:END_ID(Thing),:TYPE", "{H},1990,{T},{r}"),
        "none.csv": ":START_ID(Thing),:END_ID(Thing),:TYPE\n",
    },
    "APOC": {
        "g.csv": nodes("_id,_labels,name,source,target,_start,_end,_type", "{E},:{type},{e},a,b,,,")
        + edges("", ",,,,,{H},{T},{r}")
    },
    "text beside each fact": {
        "g.csv": edges("Head,Head name,Head type,Relation,Tail,Tail name,Tail type", "{H},{h},{ht},{r},{T},{t},{tt}")
    },
    "named sheets": {"g.xlsx": workbook(Nodes=nodes("id,name,type", "{E},{e},{type}"), Edges=edges("", "{H},{r},{T}"))},
    "sheets known by their headers": {
        "g.xlsx": workbook(
            One=edges("from,type,to", "{H},{r},{T}"), Two=nodes("plant id,plant name,plant type", "{E},{e},{type}")
        )
    },
    "sheets known by their values": {
        "g.xlsx": workbook(One=nodes("", "x{E},{e},it is {e},{type}"), Two=edges("", "x{H},{r},x{T}"))
    },
}


@pytest.fixture
def source(write, tmp_path):
    """A lone file, or the folder of several."""

    def source(files):
        paths = [write(f"g/{name}", content) for name, content in files.items()]
        return paths[0] if len(paths) == 1 else tmp_path / "g"

    return source


@pytest.mark.parametrize("layout", UNTYPED | TYPED)
def test_a_published_layout_gives_its_graph_with_names_and_types(layout, source):
    graph = load(source((UNTYPED | TYPED)[layout]))
    assert sentences(graph) == SENTENCES
    types = dict(zip(graph.entities.names, graph.entities.types, strict=True))
    assert types == (TYPES if layout in TYPED else dict.fromkeys(TYPES, ""))


def test_every_layout_is_read_in_any_column_order_and_spelling(write):
    rng = random.Random(0)
    for layout in FACT_LAYOUTS:
        ending = rng.choice(layout.endings) if layout.head[0] != ":" else ""
        neo4j = {":startid": ":START_ID", ":endid": ":END_ID", ":type": ":TYPE"}
        names = [f"{layout.head} {ending}", layout.relations[0], f"{layout.tail} {ending}", "remark"]
        names = [
            neo4j.get(name.strip()) or rng.choice([name.title(), name.upper().replace(" ", "_")]) for name in names
        ]
        columns = rng.sample(list(zip(names, ["{h}", "{r}", "{t}", "seen"], strict=True)), 4)
        header, row = (",".join(cells) for cells in zip(*columns, strict=True))
        assert sentences(load(write("g.csv", edges(header, row)))) == SENTENCES, header


@pytest.mark.parametrize("ends", [":START_ID(Tree),:END_ID(Plot)", "Start Id (Tree),:end_id（Plot）"])
def test_neo4j_ids_are_unique_only_within_their_space(ends, write, facts):
    graph = load(write("g.csv", f"{ends},:TYPE\n1,1,ON\n2,1,ON\n"))
    assert facts(graph) == [("Tree:1", "ON", "Plot:1"), ("Tree:2", "ON", "Plot:1")]
    assert list(graph.entities.types) == ["Plot", "Tree", "Tree"]


def test_conceptnet_paths_are_named_by_their_words(write):
    graph = load(write("g.tsv", "/c/en/fruit_tree/n\t/r/IsA\t/c/en/plant\n/c/en/plant\t/r/CapableOf\t/c/en/grow\n"))
    assert sentences(graph) == [("fruit tree", "is a", "plant"), ("plant", "capable of", "grow")]


def test_text_beside_a_fact_may_be_given_once_and_a_table_of_text_wins(source):
    table = "head,head description,relation,tail,tail description\na,,r,b,second\nb,,r,a,first\nc,#N/A,r,a,\n"
    graph = load(source({"facts.csv": table, "entities.csv": "id,description\nb,better\n"}))
    assert list(graph.entities.descriptions) == ["first", "better", ""]


@pytest.mark.parametrize(
    "files",
    [
        {"g.csv": edges("subject,predicate,object,negated", "{h},{r},{t},") + "plum,shades,apple,TRUE\n"},
        {"g.csv": edges("head,relation,tail,label", "{h},{r},{t},1") + "plum,shades,apple,0\n"},
        {"g.csv": edges("head,qualifier,relation,tail", "{h},,{r},{t}") + "plum,NOT,shades,apple\n"},
        {"g.tsv": edges("", "{h}\t{r}\t{t}\t1") + "plum\tshades\tapple\t-1\n"},
        {"train.tsv": PLAIN, "test_negatives.txt": "plum\tshades\tapple\n"},
    ],
)
def test_a_denied_row_is_never_a_fact(files, source):
    for options in (ImportOptions(), ImportOptions(columns="1,2,3" if "g.csv" not in files else None)):
        graph = load(source(files), options)
        assert sentences(graph) == SENTENCES
        assert any("kept 1 row marked false or negated as denied" in note for note in graph.notes)


MANY = range(60)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (edges("", "{h},{t},{r}"), "--columns 1,3,2"),
        (edges("", "{r},{h},{t}"), "--columns 2,1,3"),
        (edges("head,relation,tail", "{h},{t},{r}"), "--columns 1,3,2"),
        ("".join(f"d{i % 30},g{i % 29},r{i % 2}\n" for i in MANY), "--columns 1,3,2"),
        ("".join(f"{i % 30},{i * 7 % 29},{i % 2}\n" for i in MANY), "--columns 1,3,2"),
        (nodes("id,name,kind", "x{E},{e},{type}"), "table of entities"),
        (nodes("", "x{E},{e},{type}"), "table of entities"),
        (edges("source,target,weight", "{h},{t},1"), "Which is the relation.*link table"),
        (edges("Source,Target,Type", "{h},{t},Directed"), "Which is the relation"),
        (edges("", "{h},{t},{i}"), "holds numbers.*link table"),
        ("".join(f"d{i % 7},g{i % 9},0.{i}\n" for i in MANY), "holds weights.*link table"),
        ("".join(f"e{i % 20},said so on day {i},e{i % 19}\n" for i in MANY), "60 values in 60 rows"),
        (edges("who,relation,what,start,end", "{h},{r},{t},199{i},2001-02-03"), "hold dates"),
        (edges("plant,relation,target,source", "{h},{r},{t},survey"), "--columns 1,2,3"),
        (edges("plant,relation,other,source", "{h},{r},{t},survey"), "Which are head, relation and tail"),
        (edges("head,relation,tail,negated", "{h},{r},{t},maybe"), 'line 2: .*"maybe" is neither true nor false'),
        (edges("x_id,x_type,relation,y_id,y_type", "1,{ht},{r},1,{tt}"), "--ids-per-type"),
    ],
)
def test_a_reading_that_the_data_contradict_is_refused(content, message, write):
    with pytest.raises(UserError, match=message):
        load(write("g.csv", content))


def test_the_columns_that_a_refusal_suggests_give_the_graph(write):
    assert sentences(load(write("g.csv", edges("", "{h},{t},{r}")), ImportOptions(columns="1,3,2"))) == SENTENCES


def test_an_ordinary_graph_of_any_shape_raises_no_doubt():
    rng = random.Random(0)
    for _ in range(60):
        heads, relations, tails = rng.randint(10, 60), rng.randint(1, 10), rng.randint(3, 60)
        head, relation, tail = rng.choice([("e", "r", "e"), ("h", "r", "t"), ("", "", "")])
        rows = {
            (f"{head}{rng.randrange(heads)}", f"{relation}{rng.randrange(relations)}", f"{tail}{rng.randrange(tails)}")
            for _ in range(rng.randint(20, 300))
        }
        assert len(load(pd.DataFrame(sorted(rows)), ImportOptions(holdout=0)).train) == len(rows)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.tsv": PLAIN, "test.tsv": "plum\tapple\tshades\n"}, "test.tsv: none of its relations is in train"),
        ({"train.tsv": PLAIN, "entities.tsv": "id\tname\nQ1\tOak\n"}, 'entities.tsv: none of its ids, such as "Q1"'),
        ({"train.csv": "1,r,2\n", "nodes.csv": "id,name,type\n1,Oak,tree\n1,Yard,plot\n"}, "--ids-per-type"),
        ({"train.del": "0\t0\t9\n", "entity_ids.del": "0\ta\n"}, "train.del, line 1: 9 is not in entity_ids.del"),
        ({"a-00000-of-00003.parquet": parquet(FACTS), "a-00002-of-00003.parquet": parquet(FACTS)}, "2 of 3 shards"),
        ({"old_triples.tsv": PLAIN, "new_triples.tsv": PLAIN}, "more than one triples file"),
        ({"g.json": '{"a": 1,\n"b"}'}, "g.json, line 2: not JSON"),
    ],
)
def test_files_that_do_not_fit_together_are_refused(files, message, source):
    with pytest.raises(UserError, match=message):
        load(source(files))
