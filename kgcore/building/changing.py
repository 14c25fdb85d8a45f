"""Putting facts into a workspace, taking them out, and undoing that. Only the final views learn of a change."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kgcore.building.final import FinalBuilder
from kgcore.data.change import Change, Difference, applied, facts_by_id
from kgcore.data.change_reading import described_where_used
from kgcore.data.wording import counted
from kgcore.errors import UserError
from kgcore.metrics.summary import sample_queries, summarise
from kgcore.progress import Progress, Step, silent
from kgcore.storage.graphs import open_graph, save_graph
from kgcore.storage.manifest import ChangeEntry, FinalEntry, Foresight, Manifest, Snapshot
from kgcore.storage.places import DEMO_FOLDER, locate, spelled
from kgcore.storage.store import Store, StoredArtifacts
from kgcore.workspace.caveats import unchanging
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
lazy from kgcore.training.hardware import pick_device

# Rules are counted anew once this share of the facts has changed since they last were.
RECOUNT = 0.05
# How many queries show how the model had ranked the new facts.
FORESIGHT_QUERIES = 300
# The latest changes keep the vectors from before them. Undoing an earlier one trains for a moment.
EXACTLY_UNDONE = 3
# A source that holds this share of the graph's facts looks like the whole updated file.
WHOLE_FILE = 0.5


@dataclass(frozen=True, eq=False)
class Preview:
    difference: Difference
    remarks: tuple[str, ...]
    foresight: Foresight | None

    def lines(self) -> list[str]:
        ranked = [] if self.foresight is None else [str(self.foresight)]
        return [f"The change: {self.difference}.", *self.remarks, *ranked]


@dataclass(frozen=True)
class Options:
    sync: bool = False
    """The change's facts are the whole graph's, so any others go."""
    dry_run: bool = False
    device: str = "cpu"


def change(
    where: str | Path,
    wanted: Change,
    options: Options,
    progress: Progress = silent,
    announce: Callable[[Preview], None] = lambda preview: None,
) -> Preview:
    """Say what will change, and then change it. One rename makes it the present state, so a kill loses nothing."""
    with nullcontext(Workspace(where)) if options.dry_run else _changing(where, options.device) as workspace:
        previewed = preview(workspace, wanted, options.sync, progress)
        announce(previewed)
        if previewed.difference and not options.dry_run:
            _commit(workspace, previewed, progress)
    return previewed


def undo(where: str | Path, progress: Progress = silent) -> ChangeEntry:
    """Returns the change that was undone."""
    with _changing(where, "cpu") as workspace:
        return _undo(workspace, progress)


def preview(workspace: Workspace, change: Change, sync: bool = False, progress: Progress = silent) -> Preview:
    graph = workspace.current
    change = described_where_used(change, graph)
    difference = applied(graph, change)
    stated = applied(replace(graph, train=graph.train[:0]), replace(change, removed=())).after if change.added else None
    absent = graph.train[:0] if stated is None else Difference(graph, stated).removed
    remarks = []
    if sync and change.added:
        difference = applied(graph, change + Change(removed=facts_by_id(graph, absent)))
    elif change.added and 0 < len(absent) <= (1 - WHOLE_FILE) * len(graph.train):
        remarks.append(f"The source lacks {counted(len(absent), 'fact')} of the graph. They stay; --sync removes them.")
    if stated is not None and (known := len(stated.train) - len(difference.added)):
        remarks.append(f"The graph has {counted(known, 'fact')} of the source already.")
    if not sync and (unknown := len(set(change.removed)) - len(difference.removed)):
        remarks.append(f"The graph does not have {counted(unknown, 'fact')} of those to remove.")
    for name, entry in workspace.manifest.models.items():
        if difference and not entry.seed_of and (parts := unchanging(entry)):
            remarks.append(f"{name}: {parts}")
    return Preview(difference, tuple(remarks), _foresight(workspace.model(), difference, progress))


def _foresight(model: Model, difference: Difference, progress: Progress) -> Foresight | None:
    """How the model ranks the added facts before it is told them: the one test that no split stands in for."""
    view = model.answering
    added = difference.added
    askable = added[(added < [len(view.graph.entities), len(view.graph.relations), len(view.graph.entities)]).all(1)]
    if not len(askable):
        return None
    progress(Step("Ranking the new facts before they go in"))
    # They filter one another, as a test split's facts do. No signal reads test.
    graph = replace(view.graph, test=np.concatenate([view.graph.test, askable]))
    reranker = replace(view.reranker, base=replace(view.reranker.base, graph=graph))
    rows = graph.directed(askable)
    if not reranker.base.covers(rows).all():
        return None
    rows = sample_queries(rows, FORESIGHT_QUERIES)
    weights = view.tuned.only(view.quick_signals)
    figures = summarise(reranker.ranks(rows, "test", [weights])[0])
    return Foresight(
        model=model.name,
        facts=len(askable),
        queries=len(rows),
        mrr=figures["mrr"],
        hits10=figures["hits@10"],
        without=tuple(sorted(view.tuned.signals() - weights.signals())),
    )


@contextmanager
def _changing(where: str | Path, device: str) -> Iterator[Workspace]:
    """The workspace as it stands once no build or other change can touch it."""
    store = Store(locate(where))
    store.manifest()
    if store.folder.resolve() == DEMO_FOLDER:
        raise UserError("The shipped demo is read-only. Ask with --with, or build a copy of it with: kgcore build demo")
    with store.writing():
        workspace = Workspace(store.folder, pick_device(device))
        for name, entry in workspace.manifest.models.items():
            if entry.pending is not None and not entry.pending.why:
                folder = spelled(store.folder)
                raise UserError(f"Finish its build first: kgcore build {folder} --out {folder} --name {name}")
        yield workspace


def _commit(workspace: Workspace, previewed: Preview, progress: Progress) -> None:
    old = workspace.manifest
    difference = previewed.difference
    drift = difference.share + (old.changes[-1].drift if old.changes and old.current else 0)
    recount = drift > RECOUNT or len(difference.new_relations) > 0
    artifacts = _artifacts(workspace, difference.after.fingerprint)
    finals = {}
    for name in old.models:
        model = workspace.model(name)
        builder = FinalBuilder(workspace.store, artifacts, model.entry, progress)
        catching_up = model.answering.view_name == "measured"
        finals[name] = builder.follow(model.answering.reranker, difference.after, recount=recount or catching_up)
    before = Snapshot(
        current=old.current,
        finals={entry.results or "": entry.final for entry in old.models.values()},
        shared=old.shared,
    )
    entry = ChangeEntry(
        date=datetime.datetime.now().astimezone().replace(microsecond=0),
        summary=str(difference),
        foresight=previewed.foresight,
        drift=0 if recount else drift,
        before=before,
    )
    changes = [*map(_without_vectors, old.changes[: 1 - EXACTLY_UNDONE]), *old.changes[1 - EXACTLY_UNDONE :], entry]
    current = save_graph(workspace.store, difference.after)
    _publish(workspace, artifacts, old.model_copy(update={"current": current, "changes": changes}), finals)


def _undo(workspace: Workspace, progress: Progress) -> ChangeEntry:
    old = workspace.manifest
    if not old.changes:
        raise UserError("This workspace has no change to undo.")
    last = old.changes[-1]
    if last.before is None:
        raise UserError("The models have been measured again since the last change. Remove or add its facts instead.")
    current = last.before.current
    graph = workspace.graph.merged if current is None else open_graph(workspace.store, current)
    artifacts = _artifacts(workspace, graph.fingerprint, last.before.shared)
    finals = {}
    for name, entry in old.models.items():
        if (entry.results or "") in last.before.finals:
            finals[name] = last.before.finals[entry.results or ""]
        else:
            builder = FinalBuilder(workspace.store, artifacts, entry, progress)
            finals[name] = builder.follow(workspace.model(name).reranker, graph, recount=True)
    _publish(workspace, artifacts, old.model_copy(update={"current": current, "changes": old.changes[:-1]}), finals)
    return last


def _without_vectors(change: ChangeEntry) -> ChangeEntry:
    return change.model_copy(update={"before": change.before and Snapshot(current=change.before.current)})


def _artifacts(workspace: Workspace, key: str, more: dict[str, str] | None = None) -> StoredArtifacts:
    return StoredArtifacts(workspace.store, (more or {}) | workspace.manifest.shared, workspace.store.work / key[:16])


def _publish(
    workspace: Workspace, artifacts: StoredArtifacts, manifest: Manifest, finals: Mapping[str, FinalEntry | None]
) -> None:
    models = {name: entry.model_copy(update={"final": finals[name]}) for name, entry in manifest.models.items()}
    workspace.store.publish(manifest.with_models(models, artifacts.published))
    workspace.store.sweep()
    artifacts.clear_work()
