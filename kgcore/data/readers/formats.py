"""Which format a file is in, and the names of those that are not read."""

import re
from dataclasses import dataclass
from typing import Literal

from kgcore.data.readers.files import File
from kgcore.errors import UserError

Reader = Literal["delimited", "workbook", "parquet", "json", "rdf", "obo", "archive"]
TABLES = ("delimited", "workbook", "parquet", "json")
READABLE = "TSV, CSV, xlsx, Parquet, JSON, RDF or OBO"
# An OWL file may declare many XML entities before its first element.
START_BYTES = 2**16
XML = rb"\s*(<\?xml|<!).*?"


@dataclass(frozen=True)
class Format:
    """`signature` matches the start of a file, and wins over its suffix. `advice` is for one that is not read."""

    name: str
    suffixes: str
    reader: Reader | None = None
    signature: bytes | None = None
    advice: str = f"Save it as {READABLE}."


AS_RDF = "Save the ontology as RDF/XML, Turtle or OBO, for example from Protégé."
AS_TABLES = "Export its edges and nodes as CSV."
AS_SHEET = "Save it as xlsx or CSV."
UNPACK = "Unpack it, or pack it as zip, tar, gz, bz2 or xz."
DELIMITED = Format("delimited text", ".tsv .csv .txt .tab .sif .del .dict", "delimited")
FORMATS = (
    DELIMITED,
    Format("xlsx", ".xlsx .xlsm", "workbook"),
    Format("Parquet", ".parquet .pq", "parquet", rb"PAR1\x15"),
    Format("an archive", ".zip .tar .tgz .tbz2 .txz", "archive"),
    Format("OBO", ".obo", "obo", rb"format-version: *1\.\d"),
    Format("N-Triples", ".nt .ntriples", "rdf"),
    Format("N-Quads", ".nq .nquads", "rdf"),
    Format("TriG", ".trig", "rdf"),
    Format("N3", ".n3", "rdf"),
    Format("Turtle", ".ttl", "rdf", rb"(\s|#[^\n]*\n)*(@prefix|PREFIX|@base) +(\S*: *)?<"),
    Format("JSON-LD", ".jsonld", "rdf", rb'[\s\[]*\{.*?"@(context|graph|id)"\s*:'),
    Format("JSON", ".json .jsonl .ndjson", "json"),
    Format("OWL/XML", ".owx", None, rb"(" + XML + rb")?<Ontology\s", AS_RDF),
    Format("RDF/XML", ".rdf .owl .rdfs", "rdf", rb"(" + XML + rb")?<rdf:RDF\s"),
    Format("OWL functional syntax", ".ofn", None, rb"\s*Prefix\(", AS_RDF),
    Format("OWL Manchester syntax", ".omn", None, rb"\s*Prefix: ", AS_RDF),
    Format("HDT", ".hdt", None, rb"\$HDT", "Convert it to N-Triples."),
    Format("GraphML", ".graphml", None, XML + rb"<graphml", AS_TABLES),
    Format("GEXF", ".gexf", None, XML + rb"<gexf", AS_TABLES),
    Format("GML", ".gml", advice=AS_TABLES),
    Format("Pajek", ".net", None, rb"(?i)\*vertices\s+\d", AS_TABLES),
    Format("Graphviz DOT", ".dot .gv", advice=AS_TABLES),
    Format("Gephi project", ".gephi", advice=AS_TABLES),
    Format("Cypher", ".cypher .cql", advice=AS_TABLES),
    Format("database dump", ".dump .sql", advice=AS_TABLES),
    Format("SQLite", ".sqlite .sqlite3 .db", None, rb"SQLite format 3\x00", AS_TABLES),
    Format("Excel 97–2003", ".xls", None, rb"\xd0\xcf\x11\xe0", "Save it as xlsx without a password, or as CSV."),
    Format("Excel binary", ".xlsb", advice=AS_SHEET),
    Format("OpenDocument", ".ods", advice=AS_SHEET),
    Format("Numbers", ".numbers", advice=AS_SHEET),
    Format("pickle", ".pkl .pickle .gpickle .p .pt .pth", advice=f"Loading one can run code. Save it as {READABLE}."),
    Format("NumPy", ".npy .npz", None, rb"\x93NUMPY"),
    Format("HDF5", ".h5 .hdf5", None, rb"\x89HDF"),
    Format("Arrow", ".arrow .feather", None, rb"ARROW1\x00", "Save it as Parquet."),
    Format("7z", ".7z", None, rb"7z\xbc\xaf", UNPACK),
    Format("RAR", ".rar", None, rb"Rar!\x1a", UNPACK),
    Format("Zstandard", ".zst", None, rb"\x28\xb5\x2f\xfd", UNPACK),
    Format("PDF", ".pdf", None, rb"%PDF-"),
    Format("Word", ".doc .docx"),
    Format("YAML", ".yaml .yml"),
    Format("HTML", ".html .htm", None, rb"(?i)\s*<(!doctype html|html)\b", "Download the raw file, not its web page."),
    Format("XML", ".xml", None, rb"\s*<\?xml\s"),
    Format("Git LFS pointer", "", None, rb"version https://git-lfs", "Fetch the file itself with git lfs pull."),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes.split()}
# These say little of what a file holds, or are given to whatever was downloaded.
LOOSE_SUFFIXES = (*DELIMITED.suffixes.split(), ".json", ".owl", ".rdf", ".xml")


def format_of(file: File) -> Format:
    """By its first bytes where its suffix leaves room, else by its suffix. Anything unknown is delimited text."""
    named = BY_SUFFIX.get(file.suffix)
    if named and file.suffix not in LOOSE_SUFFIXES:
        return named
    start = file.start(START_BYTES).removeprefix(b"\xef\xbb\xbf")
    signed = (each for each in FORMATS if each.signature and re.match(each.signature, start, re.DOTALL))
    return next(signed, named or DELIMITED)


def reader_of(file: File) -> Reader:
    """Refuses a format that is not read, by its name."""
    found = format_of(file)
    if found.reader is None:
        raise UserError(f"{file.name} is in the {found.name} format, which is not read. {found.advice}")
    return found.reader
