"""From a source to a `Graph`."""

from pathlib import Path

import numpy as np

from kgcore.data.demo import demo_graph
from kgcore.data.graph import SPLITS, Graph, Labels
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError
from kgcore.progress import Progress, silent

DEFAULTS = ImportOptions()


def load(source: str | Path, options: ImportOptions = DEFAULTS, progress: Progress = silent) -> Graph:
    """The demo, or a folder of train, valid and test tables."""
    if source == "demo":
        return demo_graph()
    import pandas as pd

    def table(role: str, header: int | None) -> pd.DataFrame:
        path = next(Path(source).glob(f"{role}.*"), None)
        if path is None and header is None:
            raise UserError(f"{source} holds no {role} file.")
        if path is None:
            return pd.DataFrame({"id": []})
        return pd.read_csv(path, sep="\t", header=header, dtype=str, quoting=3, na_filter=False)

    def labels(role: str, columns: list[int]) -> Labels:
        ids = list(pd.concat([split[column] for split in splits for column in columns]).unique())
        text = table(role, 0).set_index("id").reindex(index=ids, columns=["name", "description", "type"]).fillna("")
        names = [name or id_ for name, id_ in zip(text["name"], ids, strict=True)]
        return Labels(ids, names, list(text["description"]), list(text["type"]))

    splits = [table(split, None) for split in SPLITS]
    entities, relations = labels("entities", [0, 2]), labels("relations", [1])
    indexes = [pd.Index(part.ids) for part in (entities, relations, entities)]
    train, valid, test = (np.stack([indexes[c].get_indexer(s[c]) for c in range(3)], axis=1) for s in splits)
    return Graph(Path(source).name, entities, relations, train, valid, test)
