"""A build's dealings with its folder: what it finds there, what it may replace, and when it publishes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from kgcore.building import provisional
from kgcore.building.brought import Scores, ScoreSource
from kgcore.building.imported import with_our_split_undone
from kgcore.building.mapping import finish_maps
from kgcore.building.own_signals import Supplied, by_name, functions_of, with_supplied
from kgcore.building.plan import Plan, model_name, plan
from kgcore.building.preflight import check_encoders
from kgcore.building.request import Request
from kgcore.building.seeds import further_seeds, without_stale_seeds
from kgcore.building.stages import Brought, ModelBuilder
from kgcore.data import audit
from kgcore.data.demo import is_demo
from kgcore.data.graph import Graph
from kgcore.data.load import Source, load
from kgcore.data.options import ImportOptions
from kgcore.data.split import split_further
from kgcore.errors import UserError
from kgcore.files import user_path
from kgcore.models.embeddings import Embeddings
from kgcore.progress import Progress, silent
from kgcore.storage.graphs import open_graph, save_graph
from kgcore.storage.manifest import Manifest, ModelEntry
from kgcore.storage.migrations import split_anew
from kgcore.storage.places import DEMO_FOLDER, locate, spelled
from kgcore.storage.store import Damaged, Store
from kgcore.workspace.workspace import Workspace
lazy from kgcore.training.hardware import pick_device

WORKSPACE_PARTS = ("manifest.json", "objects")


@dataclass(frozen=True, eq=False)
class Start:
    """What a build begins with."""

    manifest: Manifest
    """Of the graph to build on, with the models that stay."""
    plan: Plan
    replaces: bool
    """If so, nothing is published until the build is complete."""


def graph_of(
    source: Graph | Source,
    out: str | Path,
    options: ImportOptions,
    progress: Progress = silent,
    warn: Callable[[str], None] | None = None,
) -> Graph:
    """A graph or a workspace's is used as it is, and any other source is read. Another workspace's changes come too.

    With `warn`, what is read is audited too, and it gets each warning.
    """
    if not _is_split_already(source):
        assert not isinstance(source, Graph)
        if warn is None:
            return load(source, options, progress)
        found = audit.inspect(source, options, progress)
        for finding in (finding for finding in found.findings if finding.level == "warning"):
            warn(finding.text)
        return found.graph
    if options.model_fields_set:
        raise UserError("This graph is used as it is. Give the original source to read or split it anew.")
    if isinstance(source, Graph):
        return source
    workspace = Workspace(Path(str(source)))
    is_out = workspace.store.folder.resolve() == user_path(out).resolve()
    return workspace.graph if is_out else _with_changes(workspace)


def _is_split_already(source: Graph | Source) -> bool:
    if isinstance(source, str | Path):
        return all((Path(source) / part).exists() for part in WORKSPACE_PARTS)
    return isinstance(source, Graph)


def for_brought_model(graph: Graph, source: Graph | Source, out: str | Path) -> Graph:
    """The `graph_of` a source. A split that was drawn only now cannot be the one that a model was trained on."""
    if _is_split_already(source) or _holding(Store(user_path(out)), graph) is not None:
        return graph
    return with_our_split_undone(graph)


def _holding(store: Store, graph: Graph) -> Workspace | None:
    """The workspace, if there is a sound one of this graph."""
    with suppress(Damaged):
        if store.manifest_path.exists() and store.manifest().graph.fingerprint == graph.fingerprint:
            return Workspace(store.folder)
    return None


def _with_changes(workspace: Workspace) -> Graph:
    return workspace.graph if workspace.manifest.current is None else split_further(workspace.graph, workspace.current)


def build(
    graph: Graph,
    out: str | Path,
    request: Request,
    progress: Progress = silent,
    brought: Brought = None,
    announce: Callable[[Plan, str], None] = lambda plan, device: None,
    supplied: Supplied | None = None,
    first_answers: bool = False,
) -> str:
    """Add a model, or what a model lacks, to the workspace at `out`, and return the model's name.

    `brought` stands in for training, and `supplied` has the user's own signals among those of the request. Run again
    after a stop, a build carries on where it was. For `first_answers`, a new workspace starts with a provisional model.
    """
    store = Store(user_path(out))
    if request.device != "auto":
        _device(request.device)  # One that is not there is reported before any work.
    if store.folder.resolve() == DEMO_FOLDER and not request.compact:
        raise UserError("The shipped demo is read-only. Give --out another folder.")
    training = [key for key in request.settings if "." not in key and key != "tuner"]
    if isinstance(brought, Embeddings) and training:
        raise UserError(f"--set {training[0]} has no effect on a model that was trained elsewhere.")
    supplied = supplied or {}
    if request.scores is not None:
        brought = ScoreSource(request.scores).read(graph, request.scores_name, progress)
    if request.as_signal is not None:
        if not isinstance(brought, Scores):
            raise UserError("--as-signal needs --scores, the model's scores that are to be the signal.")
        supplied = {**supplied, request.as_signal: brought}
        brought = None
    if request.signals:
        supplied = by_name(request, _holding(store, graph), supplied, progress)
    request = with_supplied(request, graph, supplied)
    if not store.manifest_path.exists():
        _plan(graph, request, {}, brought)  # A wrong option is reported before any folder is made.
    with store.writing():
        begun = start(store, graph, request, brought)
        name = begun.plan.name
        device = "cpu" if begun.plan.only_ranks else _device(request.device)
        check_encoders(graph, request, begun.plan, progress)
        if first_answers and provisional.suits(request, begun.plan, begun.manifest):
            begun = replace(
                begun, manifest=provisional.with_provisional(store, begun.manifest, graph, begun.plan, progress)
            )
            store.publish(begun.manifest)
        announce(begun.plan, device)
        builder = ModelBuilder(
            store, begun.manifest, graph, begun.plan, device=device, progress=progress, supplied=supplied
        )
        manifest = without_stale_seeds(builder.run(brought, publish_early=not begun.replaces), name)
        seeds = further_seeds(store, manifest, graph, name, device=device, progress=progress)
        for finished, its_builder in chain([(manifest, builder)], seeds):
            store.publish(finished)
            its_builder.artifacts.clear_work()
        store.sweep()
    finish_maps(store, progress, wait=request.map == "umap")
    return name


def _device(name: str) -> str:
    return pick_device(name)


def _plan(
    graph: Graph,
    request: Request,
    models: Mapping[str, ModelEntry],
    brought: Brought,
    *,
    earlier_graph: Graph | None = None,
    unusable: bool = False,
) -> Plan:
    """`unusable` says that the saved models are damaged, or of another graph."""
    old = models.get(model_name(request, models))
    lenders = None
    anew = unusable or brought is not None
    if isinstance(brought, Scores):
        lenders = {} if unusable else models
        # The same scores again, as when a stopped build is resumed.
        anew = unusable or old is None or old.scores is None or old.scores.digest != brought.digest
    todo = plan(graph, request, models, earlier_graph=earlier_graph, anew=anew, lenders=lenders)
    if todo.seeds > 1 and (brought is not None or (old and old.recipe == "imported" and not todo.trials)):
        if request.seeds is not None:
            raise UserError("A model that was trained elsewhere has one seed. Bring each other under its own --name.")
        return replace(todo, seeds=1)
    return todo


def start(store: Store, graph: Graph, request: Request, brought: Brought = None) -> Start:
    """Save the graph and work out the plan. A workspace that had no manifest gets one, so that it can be resumed."""
    old = _readable_manifest(store, request.overwrite)
    models = old.models if old else {}
    other_graph = old is not None and old.graph.fingerprint != graph.fingerprint
    if other_graph and models and not request.overwrite:
        folder = spelled(store.folder)
        raise UserError(
            f"{store.folder} holds another graph, or the same one split or described differently. To bring it up to "
            f"date: kgcore add {folder} SOURCE --sync. To add a model to it: kgcore build {folder} --out {folder}. "
            f"Otherwise give --out a new folder, or pass --overwrite, which deletes its models ({', '.join(models)})"
            f"{' and the facts that were added to it' * bool(old and old.changes)}. Presets and review decisions stay."
        )
    damage = None if old is None or other_graph else store.damage(old, model_name(request, models))
    if damage and not request.overwrite:
        raise damage
    earlier_graph = _readable_graph(store, old) if old and other_graph else None
    todo = _plan(graph, request, models, brought, earlier_graph=earlier_graph, unusable=other_graph or bool(damage))

    # Saving it again brings in what no model learns from, such as edited types, and repairs its files.
    manifest = Manifest(graph=save_graph(store, graph, todo.compact and is_demo(graph)))
    if old is not None and not other_graph:
        manifest = old.model_copy(update={"graph": manifest.graph})
    if manifest.current is not None:
        if request.final is False:
            raise UserError("This workspace's facts have changed, and only the final view knows of it.")
        todo = replace(todo, final=True)
    if not models:
        store.publish(manifest)
    return Start(manifest, todo, replaces=todo.replaces or (other_graph and bool(models)))


def _readable_manifest(store: Store, overwrite: bool) -> Manifest | None:
    if not store.manifest_path.exists():
        return None
    try:
        return store.manifest()
    except Damaged:
        if not overwrite:
            raise
        return None


def _readable_graph(store: Store, manifest: Manifest) -> Graph | None:
    try:
        return open_graph(store, manifest.graph)
    except Damaged:
        return None


def retrain(workspace: str | Path, device: str = "auto", progress: Progress = silent) -> None:
    """Train each of a workspace's models again with its own settings, and measure it on the facts as they now stand.

    A split by pairs is first drawn anew. Nothing is published until all are complete.
    """
    store = Store(locate(workspace))
    old = store.manifest()
    if store.folder.resolve() == DEMO_FOLDER:
        raise UserError("The shipped demo is read-only.")
    if imported := [name for name, entry in old.models.items() if entry.recipe == "imported"]:
        raise UserError(f'The model "{imported[0]}" was trained elsewhere, and cannot be trained again here.')
    with store.writing():
        opened = Workspace(store.folder)
        old = opened.manifest
        earlier_graph = opened.graph
        graph = _with_changes(opened)
        graph = split_anew(graph) if graph.split_by_pairs else graph
        changes = [change.model_copy(update={"before": None}) for change in old.changes]
        manifest = Manifest(graph=save_graph(store, graph), changes=changes)
        builders = []
        device = _device(device)
        firsts = {name: functions_of(opened.model(name)) for name, entry in old.models.items() if not entry.seed_of}
        for name, supplied in firsts.items():
            todo = plan(graph, Request(name=name, overwrite=True), old.models, earlier_graph=earlier_graph, anew=True)
            builder = ModelBuilder(store, manifest, graph, todo, device=device, progress=progress, supplied=supplied)
            first = builder.run(None, publish_early=False)
            seeds = further_seeds(store, first, graph, name, device=device, progress=progress)
            built = [(first, builder), *seeds]
            builders += [its_builder for _, its_builder in built]
            manifest = built[-1][0]
        store.publish(manifest)
        store.sweep()
        for builder in builders:
            builder.artifacts.clear_work()
    finish_maps(store, progress)
