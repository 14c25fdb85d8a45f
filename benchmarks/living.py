"""A changing graph: new entities, what-ifs and additions, each beside a rebuild or an ordinary query.

python -m benchmarks.living DATA twins|entities|additions|what-if [GRAPH… or WORKSPACE]
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

import kgcore
from benchmarks.driving import STREAMLIT, serve
from benchmarks.own_graphs import COLUMNS, build, hidden_fact_mrr, hide, read, reciprocal_ranks
from benchmarks.timing import seconds
from kgcore.data.change import Change, Fact
from kgcore.data.graph import Graph
from kgcore.data.parts import Attributes
from pages.session.what_if import to_text

TWINS = ("fb237-v1", "fb237-v2", "wn18rr-v1", "wn18rr-v2", "nell-v1", "nell-v2")
NEW_ENTITIES = 60
ADDITIONS = 10
WHAT_IFS = 20
NEWCOMER = "new-1"


def twins(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """Build on a graph, add its twin's train, and ask the twin's valid and test among the twin's entities."""
    for name in names or TWINS:
        lab = kgcore.build(data / "grail" / name, scratch / name, map="pca")
        twin = data / "grail" / f"{name}-new"
        given, asked = (_renamed(read(twin, *splits)) for splits in (["train"], ["valid", "test"]))
        took = seconds(partial(lab.add, given))
        found = hidden_fact_mrr(lab, given, asked, candidates=sorted({*given["head"], *given["tail"]}))
        yield f"| {name} | {found.base:.3f} | {found.reranked:.3f} | {took:.0f} s |"


def _renamed(facts: pd.DataFrame) -> pd.DataFrame:
    """A twin's entities are new, even where an id recurs."""
    return facts.assign(head="new:" + facts["head"], tail="new:" + facts["tail"])


def entities(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """Some entities are left out of the build, and each is then described by most of its facts, and asked the rest."""
    for name in names or ("codex-s", "demo"):
        facts, text = _tables(kgcore.load(name if name == "demo" else data / name))
        degrees = pd.concat([facts["head"], facts["tail"]]).value_counts()
        new = set(degrees[degrees.between(3, 40)].sample(NEW_ENTITIES, random_state=0).index)
        ends = facts[["head", "tail"]].isin(new)
        old = facts[~ends.any(axis=1)]
        theirs = facts[ends.sum(axis=1) == 1].assign(new=facts["head"].where(ends["head"], facts["tail"]))
        theirs = theirs[(theirs[["head", "tail"]].isin({*old["head"], *old["tail"]}).sum(axis=1) == 1)]
        theirs = theirs[theirs["relation"].isin(old["relation"])]
        asked = theirs.groupby("new").sample(frac=0.3, random_state=0)
        given = theirs.drop(asked.index)
        asked = asked[asked["new"].isin(given["new"])]
        without = kgcore.build({"triples": old, "entities": text}, scratch / f"{name}-without", map="pca")
        whole = pd.concat([old, given[COLUMNS]])
        rebuilt = kgcore.build({"triples": whole, "entities": text}, scratch / f"{name}-with", map="pca")
        ranks: dict[str, list[np.ndarray]] = {"assumed": [], "rebuilt": []}
        for entity, own in asked.groupby("new"):
            told = given[given["new"] == entity][COLUMNS]
            source = {"triples": told, "entities": text[text["id"] == entity]}
            ranks["assumed"] += reciprocal_ranks(without, whole, own[COLUMNS], only_from=entity, assuming=source)
            ranks["rebuilt"] += reciprocal_ranks(rebuilt, whole, own[COLUMNS], only_from=entity)
        means = {how: np.mean(found, axis=0)[1] for how, found in ranks.items()}
        yield f"| {name} | {len(asked)} queries | {means['assumed']:.3f} | {means['rebuilt']:.3f} |"


def _tables(graph: Graph) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels = graph.entities
    rows = [(labels.ids[h], graph.relations.ids[r], labels.ids[t]) for h, r, t in graph.merged.train.tolist()]
    text = pd.DataFrame({"id": labels.ids, "name": labels.names, "description": labels.descriptions})
    return pd.DataFrame(rows, columns=COLUMNS), text


def additions(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """A tenth of the facts arrives a hundredth at a time. The test facts are asked afterwards."""
    for name in names or ("grail/fb237-v2",):
        facts = read(data / name, "train", "valid")
        hidden = read(data / name, "test")[:1500]
        first, later = hide(facts, ADDITIONS / 100)
        folders = [scratch / f"{Path(name).name}-{how}" for how in ("grown", "rebuilt")]
        for folder in folders:
            folder.mkdir()
        lab = build(first, folders[0], {})
        parts = [later[start::ADDITIONS] for start in range(ADDITIONS)]
        took = [seconds(partial(lab.add, part)) for part in parts]
        started = time.perf_counter()
        rebuilt = build(facts, folders[1], {})
        building = time.perf_counter() - started
        grown, anew = (hidden_fact_mrr(each, facts, hidden).reranked for each in (lab, rebuilt))
        times = f"{np.median(took):.1f} s (at most {max(took):.1f}) | {building:.0f} s"
        yield f"| {name} | {times} | {grown:.3f} | {anew:.3f} |"


def what_if(data: Path, names: Sequence[str], scratch: Path) -> Iterator[str]:
    """On a built workspace, the median time of one new question: of Predict in a warm app, and in Python."""
    for name in names:
        lab = kgcore.open(name)
        rows = lab.table("facts").query("split == 'train'").sample(2 * (WHAT_IFS + 1), random_state=0)
        facts = [tuple(fact) for fact in rows[["head id", "relation id", "tail id"]].to_numpy()]
        environment = {"KGCORE_WORKSPACE": str(lab.workspace.store.folder.resolve())}
        with (
            serve([*STREAMLIT, "app.py"], environment=environment) as (address, _),
            connect(address.replace("http", "ws") + "/_stcore/stream", max_size=None) as socket,
        ):
            yield f"| App | {_medians(partial(_open_link, socket), facts[::2])} |"
        yield f"| Python | {_medians(partial(_predict, lab), facts[1::2])} |"


def _medians(ask: Callable[[str, str, Change], None], facts: Sequence[Fact]) -> str:
    """Of an ordinary query, one without a fact, and one about a new entity. The first of each warms up."""
    times = []
    for head, relation, tail in facts:
        newcomer = Change(added=((NEWCOMER, relation, tail),), entities={NEWCOMER: Attributes("A newcomer")})
        questions = [(head, Change()), (head, Change(removed=((head, relation, tail),))), (NEWCOMER, newcomer)]
        times.append([seconds(partial(ask, entity, relation, change)) for entity, change in questions])
    return " | ".join(f"{1000 * median:.0f} ms" for median in np.median(times[1:], axis=0))


def _predict(lab: kgcore.Lab, entity: str, relation: str, change: Change) -> None:
    lab.predict(head=entity, relation=relation, assuming=list(change.added), without=list(change.removed))


def _open_link(socket: ClientConnection, entity: str, relation: str, change: Change) -> None:
    """Until the server has sent the whole page."""
    request = BackMsg()
    request.rerun_script.query_string = urlencode({"entity": entity, "relation": relation, "what_if": to_text(change)})
    socket.send(request.SerializeToString())
    while (reply := ForwardMsg.FromString(socket.recv(decode=False))).WhichOneof("type") != "script_finished":
        element = reply.delta.new_element
        if element.HasField("exception") or re.search('rl-(error|warning)" role', element.html.body):
            raise RuntimeError(f"The page did not answer as asked: {element}")


BENCHMARKS = {"twins": twins, "entities": entities, "additions": additions, "what-if": what_if}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for line in BENCHMARKS[options.benchmark](options.data, options.names, Path(folder)):
            print(line, flush=True)
