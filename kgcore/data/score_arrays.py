"""Another model's scores as dense rows, from an array or from a function, and the table of queries that they answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from kgcore.data.graph import Graph, Ints, Labels
from kgcore.data.readers.grid import as_id, tidy
from kgcore.data.score_lists import ScoreLists, query_keys
from kgcore.data.wording import counted, text_of
from kgcore.errors import UserError
from kgcore.files import user_path

# An alias, since a dataclass reads its annotations at once, and that would import pandas.
type QueryTable = pd.DataFrame
type ScoreQueries = Callable[[QueryTable], Any]
"""A `query_table` → [queries, entities]."""
UNKNOWN = "?"
BATCH_QUERIES = 256
BATCH_SCORES = 1 << 22


def tidy_ids(given: Iterable[Any]) -> list[str]:
    """As a graph's are on loading."""
    return [as_id(tidy(text_of(id_))) for id_ in given]


def query_table(graph: Graph, queries: Ints) -> QueryTable:
    """By id, with `?` for the end that is asked for. The indices are positions in the graph's labels."""
    entities = queries[:, 0].tolist()
    relations = graph.undirected(queries[:, 1]).tolist()
    asks_head = graph.asks_head(queries[:, 1])
    given = np.array([graph.entities.ids[entity] for entity in entities], object)
    return pd.DataFrame(
        {
            "head": np.where(asks_head, UNKNOWN, given),
            "relation": [graph.relations.ids[relation] for relation in relations],
            "tail": np.where(asks_head, given, UNKNOWN),
            "asked": np.where(asks_head, "head", "tail"),
            "entity": given,
            "entity_index": entities,
            "relation_index": relations,
        }
    )


def columns_of(labels: Labels, entity_ids: Iterable[Any] | None) -> Ints:
    """The entity that each column of scores stands for."""
    if entity_ids is None:
        return np.arange(len(labels))
    ids = tidy_ids(entity_ids)
    if unknown := [id_ for id_ in ids if id_ not in labels.position]:
        raise UserError(
            f'The graph has no entity with the id "{unknown[0]}" ({len(unknown):,} in all). Load the graph that the '
            "model was trained on."
        )
    if len(set(ids)) < len(ids):
        raise UserError("Some entity id is given twice. Give each id one column of scores.")
    return np.array([labels.position[id_] for id_ in ids], np.int64)


def batches(graph: Graph, queries: Ints) -> Iterator[Ints]:
    """Indices of the distinct queries, in the order in which `ScoreLists` keeps them."""
    order = np.unique(query_keys(graph, queries), return_index=True)[1]
    size = int(np.clip(BATCH_SCORES // len(graph.entities), 1, BATCH_QUERIES))
    return (order[start : start + size] for start in range(0, len(order), size))


def dense_rows(graph: Graph, given: Any, count: int, columns: Ints, source: str) -> np.ndarray:
    """[count, entities] of what a user's code gave, with −∞ for an entity that has no column. One row serves all."""
    if isinstance(given, pd.DataFrame) and not isinstance(given.columns, pd.RangeIndex):
        columns = columns_of(graph.entities, given.columns)
    given = given.detach().cpu().double() if hasattr(given, "detach") else given
    given = given.toarray() if hasattr(given, "toarray") else given
    try:
        rows = np.broadcast_to(np.asarray(given, np.float64).reshape(-1, np.shape(given)[-1]), (count, len(columns)))
        if np.shape(given)[-1] != len(columns):
            raise ValueError
    except ValueError, TypeError, IndexError:
        found = f"an array of shape {given.shape}" if hasattr(given, "shape") else f"a {type(given).__name__}"
        raise UserError(
            f"{source} gave {found} for {counted(count, 'query')}. Give numbers, in a row for each query and a column "
            f"for each of the {len(columns):,} entities."
        ) from None
    if (~(abs(rows) <= np.finfo(np.float32).max) & (rows != -np.inf)).any():
        raise UserError(f"{source} gave a score that is NaN or infinite. Give a number for each candidate.")
    scores = np.full((count, len(graph.entities)), -np.inf)
    scores[:, columns] = rows
    return scores


def among_the_best(scores: np.ndarray, depth: int) -> np.ndarray:
    """At most `depth` of each row. Candidates that tie across the cut all stay out, since none is the better."""
    if depth >= scores.shape[1]:
        return scores > -np.inf
    return scores > np.partition(scores, -depth - 1, axis=1)[:, -depth - 1, None]


def lists_of(graph: Graph, queries: Ints, scores: np.ndarray, kept: np.ndarray) -> ScoreLists:
    rows, entities = np.nonzero(kept)
    return ScoreLists.of(query_keys(graph, queries)[rows], entities, scores[rows, entities])


@dataclass(frozen=True, eq=False)
class DenseScores:
    """A row for each query, and a column for each entity."""

    scores: np.ndarray
    queries: QueryTable | None = None
    """None for those that a workspace exports, in their order."""
    entity_ids: Sequence[Any] | None = None
    """None for the graph's, in their order."""

    @classmethod
    def read(cls, path: str | Path) -> DenseScores:
        """An .npy of the scores, or an .npz that may also name the queries and the entities. Pickles are refused."""
        try:
            loaded = np.load(user_path(path), mmap_mode="r", allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return cls(loaded)
            with loaded:
                named = {name: loaded[name] for name in ("head", "relation", "tail") if name in loaded}
                ids = loaded["entity_ids"].tolist() if "entity_ids" in loaded else None
                return cls(loaded["scores"], pd.DataFrame(named) if named else None, ids)
        except Exception as error:  # NumPy passes on whatever zipfile and its own header parser raise
            raise UserError(
                f"Cannot read scores from {path} ({error}). Save them with numpy.save, or with numpy.savez as plain "
                "arrays named scores, entity_ids, head, relation and tail."
            ) from None
