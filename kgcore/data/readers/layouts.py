"""The layouts that graphs are published in, as data. To read another one, add a row.

Column names are written as `column_key` gives them: in lower case, without spaces or punctuation.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kgcore.data.options import Field, Role
from kgcore.data.readers.grid import tidy

RELATION_WORDS = ("relation", "predicate", "relationship", "rel", "pred", "metaedge", "edge")
# These may name the relation, but as often say something else of a fact.
VAGUE_WORDS = ("property", "interaction", "type", "label")
# What may follow a word for an end, as in `head_id`. Of two such columns the earlier ending gives the ids.
ENDINGS = ("", "index", "id", "entity", "node", "curie", "uri", "name", "label", "s")
RELATION_ENDINGS = ("", "id", "name", "label", "s", "type")


@dataclass(frozen=True)
class FactLayout:
    """A set of column names. Its head and tail count only together, and `relations` are in order of preference."""

    head: str
    tail: str
    relations: tuple[str, ...] = (*RELATION_WORDS, *VAGUE_WORDS)
    endings: tuple[str, ...] = ENDINGS
    ambiguous: bool = False
    """Its words are also used for where a fact comes from, or when it held."""
    whole: bool = False
    """It counts only with its relation column too."""
    literals: bool = False
    """A tail may be a value, such as a label, in KGTK's notation."""
    several: bool = False
    """One graph comes as several such tables."""


# In order of preference: beside "subject" and "object", a "source" column says where a fact comes from.
FACT_LAYOUTS = (
    FactLayout(":startid", ":endid", (":type", *RELATION_WORDS, "type"), several=True),  # Neo4j
    FactLayout("head", "tail"),
    FactLayout("subject", "object", ("predicate", "edgelabel", *RELATION_WORDS, *VAGUE_WORDS)),  # KGX
    FactLayout("subj", "obj"),
    FactLayout("sub", "obj"),
    FactLayout("node1", "node2", RELATION_WORDS, whole=True),
    FactLayout("node1", "node2", ("label",), whole=True, literals=True),  # KGTK
    FactLayout("node1", "node2"),
    FactLayout("entity1", "entity2"),
    FactLayout("e1", "e2"),
    FactLayout("h", "t", ("r",), ("",), whole=True),
    FactLayout("s", "o", ("p", "r"), ("",), whole=True),
    FactLayout("x", "y", endings=("index", "id", "name")),  # PrimeKG
    FactLayout("source", "target", ambiguous=True),  # Hetionet, Gephi
    FactLayout("source", "destination", ambiguous=True),
    FactLayout("src", "dst"),
    FactLayout("src", "tgt"),
    FactLayout("from", "to", ambiguous=True),
    FactLayout("start", "end", ambiguous=True),
    FactLayout("头实体", "尾实体", ("关系",)),
    FactLayout("实体1", "实体2", ("关系",)),
    FactLayout("主语", "宾语", ("谓语", "关系")),
    FactLayout("主語", "目的語", ("述語", "関係")),
    FactLayout("subjekt", "objekt", ("prädikat", "relation", "beziehung")),
    FactLayout("sujet", "objet", ("prédicat", "relation")),
    FactLayout("sujeto", "objeto", ("predicado", "relación")),
    FactLayout("субъект", "объект", ("предикат", "отношение")),
)

# The columns of a table of entities or relations. After an end's word, as in `head_name`, they stand beside a fact.
TEXT_WORDS: dict[Field, tuple[str, ...]] = {
    "id": (
        ":id",
        "id",
        "identifier",
        "uri",
        "iri",
        "curie",
        "qid",
        "entity",
        "relation",
        "node",
        "key",
        "index",
        "编号",
    ),
    "name": ("name", "label", "title", "symbol", "名称"),
    "description": ("description", "desc", "definition", "text", "comment", "gloss", "abstract", "summary", "描述"),
    "type": (":label", "type", "kind", "category", "class", "labels", "类型"),
    "synonyms": ("synonyms", "synonym", "aliases", "alias", "altlabel", "altlabels", "别名"),
}
TEXT_STEMS = ("", "entity", "relation", "node")

# Columns that say whether a row holds, and their values.
MARK_WORDS: dict[Field, tuple[str, ...]] = {
    "negated": ("negated", "isnegated", "negation", "negative", "isnegative", "denied", "qualifier"),
    "truth": ("label", "truth", "truthvalue", "true", "istrue", "correct", "iscorrect", "holds", "positive", "标签"),
}
# These mark rows only where their values say so. Under the others, a value that is neither yes nor no is a mistake.
VAGUE_MARKS = ("label", "qualifier", "negative", "positive", "标签")
YES = frozenset({"1", "+1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"})
NO = frozenset({"0", "-1", "−1", "0.0", "-1.0", "false", "f", "no", "n", "falsch", "faux", "falso"})
MARK_VALUES: dict[Field, tuple[frozenset[str], frozenset[str]]] = {  # (it holds, it is denied)
    "negated": (NO, YES | {"not", "negated"}),
    "truth": (YES | {"positive"}, NO | {"negative"}),
}
# A column with such a name is never the relation, and nor is one that holds only Gephi's kinds of edge.
WEIGHT_WORDS = ("weight", "score", "confidence", "probability")
MEASURE_WORDS = (*WEIGHT_WORDS, "count", "value", "rating", "date", "time", "year")
EDGE_KINDS = frozenset({"directed", "undirected", "mixed"})

# After a name, only in capitals: `rdfs:label` is no field of Neo4j's. An id space marks one even without its colon.
NEO4J_FIELD = re.compile(
    r"(?:.+:(?=[A-Z]{2})|:|(?=(?i:start|end).*\())(?i:(ID|START[_ ]ID|END[_ ]ID|LABEL|TYPE)) ?(?:\((.*)\))?(?:\{.*\})?"
)
NEO4J_PROPERTY_TYPE = re.compile(r":(string|int|long|float|double|boolean|date|datetime)(\[\])?$")
APOC_FIELDS = {"_id": ":id", "_labels": ":label", "_start": ":startid", "_end": ":endid", "_type": ":type"}


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation. Neo4j's own fields keep their colon."""
    name = unicodedata.normalize("NFKC", name)
    if match := NEO4J_FIELD.fullmatch(name):
        return ":" + re.sub("[_ ]", "", match[1].lower())
    plain = re.sub(r"[\W_]+", "", NEO4J_PROPERTY_TYPE.sub("", tidy(name)).casefold())
    return APOC_FIELDS.get(name.lower()) or plain or name


def id_space(name: str) -> str:
    """`Firm` in Neo4j's `:START_ID(Firm)`, within which the column's ids are unique."""
    match = NEO4J_FIELD.fullmatch(unicodedata.normalize("NFKC", name))
    return (match[2] or "") if match else ""


@dataclass(frozen=True)
class FileLayout:
    """What the name of a file or a sheet says of it. `words` count as a part of a name too, as in `wn18_train`."""

    role: Role | None
    names: tuple[str, ...]
    words: tuple[str, ...] = ()
    columns: Mapping[Field, str] = field(default_factory=dict)
    separator: str | None = None
    numbered: bool = False
    """In this layout facts are always written in the numbers of a numbering."""
    text_style: Literal["plain", "gloss", "escaped"] = "plain"


TRAIN, VALID, TEST = ("train", "training"), ("valid", "validation", "dev", "val"), ("test", "testing")
DENIED = ("denied", "negatives", "negative", "neg")
OPENKE_FACTS: dict[Field, str] = {"head": "1", "tail": "2", "relation": "3"}
ID_THEN_NUMBER: dict[Field, str] = {"id": "1"}
NUMBER_THEN_ID: dict[Field, str] = {"id": "2"}
ID_THEN_NAME: dict[Field, str] = {"id": "1", "name": "2"}

UNUSED = FileLayout(None, ("readme", "license", "licence", "changelog", "entity2src"), ("metaedges", "metanodes"))

# The first that fits a name counts. Where several files give text for one id, the earlier row wins.
FILE_LAYOUTS = (
    UNUSED,
    FileLayout("denied", DENIED, DENIED),
    # LibKGE and RotatE
    FileLayout("entity_numbers", ("entity_ids.del",), columns=NUMBER_THEN_ID, numbered=True),
    FileLayout("relation_numbers", ("relation_ids.del",), columns=NUMBER_THEN_ID, numbered=True),
    FileLayout("entity_numbers", ("entities.dict",), columns=NUMBER_THEN_ID),
    FileLayout("relation_numbers", ("relations.dict",), columns=NUMBER_THEN_ID),
    # Most others
    FileLayout("entities", ("entities", "nodes"), ("entities", "nodes")),
    FileLayout("train", TRAIN, TRAIN),
    FileLayout("valid", VALID, VALID),
    FileLayout("test", TEST, TEST),
    FileLayout("triples", ("triples", "facts", "edges", "relationships"), ("triples", "edges")),
    FileLayout("relations", ("relations", "relation_glossary")),  # the second is DRKG's
    # LibKGE's text
    FileLayout("entities", ("entity_strings",), columns=ID_THEN_NAME),
    FileLayout("relations", ("relation_strings",), columns=ID_THEN_NAME),
    # OpenKE
    FileLayout("train", ("train2id",), columns=OPENKE_FACTS, separator=" ", numbered=True),
    FileLayout("valid", ("valid2id",), columns=OPENKE_FACTS, separator=" ", numbered=True),
    FileLayout("test", ("test2id",), columns=OPENKE_FACTS, separator=" ", numbered=True),
    FileLayout("entity_numbers", ("entity2id",), columns=ID_THEN_NUMBER),
    FileLayout("relation_numbers", ("relation2id",), columns=ID_THEN_NUMBER),
    # KG-BERT
    FileLayout("entities", ("entity2textlong",), columns={"id": "1", "description": "2"}, text_style="escaped"),
    FileLayout("entities", ("entity2text",), columns=ID_THEN_NAME, text_style="gloss"),
    FileLayout("relations", ("relation2text",), columns=ID_THEN_NAME),
)
UNNAMED = FileLayout(None, ())


def file_layout(stem: str, suffix: str = "") -> FileLayout:
    """By the whole name, else by a word of it, else `UNNAMED`."""
    stem = stem.strip().lower()
    words = set(re.split(r"[\W_]+", stem))
    by_name = (layout for layout in FILE_LAYOUTS if {stem, stem + suffix} & set(layout.names))
    by_word = (layout for layout in FILE_LAYOUTS if words & set(layout.words))
    return next(by_name, None) or next(by_word, UNNAMED)
