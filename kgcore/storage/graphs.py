"""A graph in a workspace: facts as safetensors, labels as Parquet."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from kgcore.data.demo import demo_graph
from kgcore.data.graph import SPLITS, Graph, Labels
from kgcore.storage.manifest import GraphEntry, GraphFiles
from kgcore.storage.store import Store

COLUMNS = ("ids", "names", "descriptions", "types")
TRIPLE = ("head", "relation", "tail")
ABOUT = [field.name for field in fields(Graph) if field.name in GraphEntry.model_fields]


def save_graph(store: Store, graph: Graph, shipped_demo: bool = False) -> GraphEntry:
    about = {name: getattr(graph, name) for name in ABOUT}
    if shipped_demo:
        return GraphEntry.model_validate(about | {"fingerprint": graph.fingerprint, "files": "demo"})
    files = GraphFiles(
        facts=store.put({split: graph.facts(split).astype(np.int32) for split in SPLITS}),
        entities=_save_labels(store, graph.entities),
        relations=_save_labels(store, graph.relations),
        denied=_save_table(store, dict(zip(TRIPLE, zip(*graph.denied, strict=True), strict=True)))
        if graph.denied
        else None,
    )
    return GraphEntry.model_validate(about | {"fingerprint": graph.fingerprint, "files": files})


def open_graph(store: Store, entry: GraphEntry) -> Graph:
    if entry.files == "demo":
        graph = demo_graph()
        if graph.fingerprint != entry.fingerprint:
            raise store.damaged("it was trained on another version of the demo graph")
        return graph
    entities = _open_labels(store, entry.files.entities)
    relations = _open_labels(store, entry.files.relations)
    facts = store.get(entry.files.facts)
    train, valid, test = (facts[split].astype(np.int64).reshape(-1, 3) for split in SPLITS)
    # Compiled code trusts these positions.
    if any(
        ((part < 0) | (part >= [len(entities), len(relations), len(entities)])).any() for part in (train, valid, test)
    ):
        raise store.damaged("a fact names an entity or a relation that it does not have")
    about = {name: getattr(entry, name) for name in ABOUT}
    denied = tuple(zip(*_open_table(store, entry.files.denied).values(), strict=True)) if entry.files.denied else ()
    return Graph(entities=entities, relations=relations, train=train, valid=valid, test=test, denied=denied, **about)


def _save_labels(store: Store, labels: Labels) -> str:
    columns = {name: getattr(labels, name) for name in COLUMNS}
    if labels.synonyms:
        columns["synonyms"] = [json.dumps(labels.synonyms[id_]) if id_ in labels.synonyms else "" for id_ in labels.ids]
    return _save_table(store, columns)


def _open_labels(store: Store, name: str) -> Labels:
    columns = _open_table(store, name)
    listed = zip(columns["ids"], columns.get("synonyms", ()), strict=False)
    synonyms = {id_: tuple(json.loads(text)) for id_, text in listed if text}
    return Labels(**{name: columns[name] for name in COLUMNS}, synonyms=synonyms)


def _save_table(store: Store, columns: Mapping[str, Sequence[str]]) -> str:
    buffer = io.BytesIO()
    table = pa.table({name: pa.array(list(texts), pa.large_string()) for name, texts in columns.items()})
    pq.write_table(table, buffer, compression="zstd")
    return store.write(buffer.getvalue(), "parquet")


def _open_table(store: Store, name: str) -> dict[str, list[str]]:
    # Arrow's threads can outlive the read, and abort a process that ends soon after it.
    table = pq.ParquetFile(io.BytesIO(store.read(name)), pre_buffer=False).read(use_threads=False)
    return {column: table[column].to_pylist() for column in table.column_names}
