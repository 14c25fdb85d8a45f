"""Graph evidence after a change of facts or text. The ranker knows only relations, so it carries over as it is."""

import numpy as np

from kgcore.data.graph import Floats, Ints, Labels
from kgcore.metrics.ranks import top
from kgcore.signals.evidence import Evidence, network, paths, sentences
from kgcore.signals.evidence.adjacency import build_adjacency
from kgcore.signals.evidence.head import BY_RELATION, OF_MESSAGES
from kgcore.signals.evidence.mentions import mentions_after
from kgcore.signals.scores import NO_ENTITIES
from kgcore.signals.signal import Arrays, Base, ChangeContext, SignalState, Unavailable

LOOKALIKES = 5
AXES_SAMPLE = 3000


def carried_over(evidence: Evidence, base: Base, context: ChangeContext) -> Evidence:
    """Its kept lists go."""
    difference = context.difference
    ranker = {name: evidence.state.arrays[name] for name in (*network.LAYERS, "mean", "deviation", "lift")}
    ranker["relation"] = difference.widened(ranker["relation"], axis=1)
    changed = {}
    if context.recount or len(difference.new_relations) or len(difference.reworded):
        changed["rules"] = _rules(evidence, base, context)
    if "text" in evidence.state.shared and len(difference.reworded):
        changed["text"] = _text(evidence, context)
    if "head" in evidence.state.shared and len(difference.new_relations):
        head = evidence.artifact("head")
        starts = {name: start for name, start in (BY_RELATION | OF_MESSAGES).items() if name in head}
        changed["head"] = head | {name: difference.widened(head[name], fill=start) for name, start in starts.items()}
    shared = evidence.state.shared | {role: context.keep(role, arrays) for role, arrays in changed.items()}
    state = SignalState(ranker | {"queries": NO_ENTITIES}, shared)
    carried = Evidence(base, evidence.settings, state, context.artifacts)
    carried.beneath = evidence if context.artifacts.private else None
    return carried


def _rules(evidence: Evidence, base: Base, context: ChangeContext) -> Arrays:
    """A rule's code depends on the number of relations, so with a new one they are counted anew."""
    settings = evidence.settings
    rules = evidence.artifact("rules")
    mentions = mentions_after(context.difference, rules["mentions"]) if settings.text else rules["mentions"]
    if context.recount or len(context.difference.new_relations):
        adjacency = build_adjacency(base.graph, mentions)
        rules = paths.mine(base, adjacency, settings.steps, settings.walks, settings.linked, context.progress)
    return rules | {"mentions": mentions}


def _text(evidence: Evidence, context: ChangeContext) -> Arrays:
    """Worked out once for a change, since new entities take their starting vectors from it too."""
    key = evidence.state.shared["text"]
    if key not in context.memo:
        difference = context.difference
        text = evidence.artifact("text")
        vectors = np.pad(text["vectors"], [(0, len(difference.new_entities)), (0, 0)])
        try:
            text = text | _axes(evidence, context)
            read = _read(evidence, context, difference.after.entities, difference.reworded)
            vectors[difference.reworded] = sentences.projected(read, text)
        except Unavailable as error:
            if not context.artifacts.private:
                raise
            context.lacking.append(f"Graph evidence has not read the new text. {error}")
        context.memo[key] = text | {"vectors": vectors}
    return context.memo[key]


def _read(evidence: Evidence, context: ChangeContext, labels: Labels, entities: Ints) -> Floats:
    if not context.artifacts.may_download and (missing := evidence.missing_download()):
        raise Unavailable(f"That needs {missing} to be downloaded.")
    device = evidence.base.embeddings.device
    return sentences.read(labels, entities, evidence.settings.encoder, device, context.progress)


def _axes(evidence: Evidence, context: ChangeContext) -> Arrays:
    """Workspace format 1 kept none. They are the rotation that takes a sample, read again, to its kept vectors."""
    text = evidence.artifact("text")
    if "axes" not in text:
        sample = np.arange(0, len(text["vectors"]), 1 + len(text["vectors"]) // AXES_SAMPLE)
        read = _read(evidence, context, context.difference.before.entities, sample)
        centre = read.mean(0)
        left, _, right = np.linalg.svd((read - centre).T @ text["vectors"][sample].astype(np.float32), False)
        # The artifact stays loaded, so this is done once.
        text.update(centre=centre, axes=left @ right)
    return text


def lookalikes(evidence: Evidence, context: ChangeContext) -> list[Ints]:
    difference = context.difference
    if "text" not in evidence.state.shared:
        return []
    vectors = _text(evidence, context)["vectors"].astype(np.float32)
    old = vectors[: len(difference.before.entities)]
    new = vectors[difference.new_entities]
    return [top(old @ vector, LOOKALIKES) if vector.any() else NO_ENTITIES for vector in new]
