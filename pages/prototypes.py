"""A relation's heads, tails and prototypes on a map, with their true similarities beside it."""

import streamlit as st

from kgcore.signals.scores import NO_ENTITIES
from pages.sections import prototypes
from pages.widgets import querying
from pages.widgets.frame import heading
from pages.widgets.pickers import entity_picker, relation_picker
from pages.widgets.text import query_title, say

session = heading(
    "Prototypes", "A prototype is the mean vector of a relation's heads, or of its tails: its typical member."
)
model, query, state = session.model, querying.opening_query(session), st.session_state
graph = model.graph
model.map()

# The page follows the query's relation until another is picked here.
picked = state.get("map_relation", (None, None))
relation_id = picked[1] if picked[0] == query else query.relation
relation = graph.relations.position[relation_id]
found = graph.entities.position.get(state.get("map_found", ""))

columns = st.columns([3, 3, 1.5, 1.5], vertical_alignment="center")
with columns[0]:
    relation_picker(session, "map_relation_box", relation_id, lambda id_: state.update(map_relation=(query, id_)))
with columns[1]:
    entity_picker("find", "Find on the map", found, lambda entity: state.update(map_found=graph.entities.ids[entity]))
method = columns[2].segmented_control(
    "Map",
    model.map_methods,
    default=model.map_methods[0],
    format_func=str.upper,
    required=True,
    label_visibility="collapsed",
    width="stretch",
)
colouring = columns[3].segmented_control(
    "Colour by",
    ["Role", "Type"],
    default="Role",
    required=True,
    disabled=not any(graph.entities.types),
    label_visibility="collapsed",
    width="stretch",
)
drawn = model.map(method)

left, right = st.columns([3, 2], gap="medium")
with right, st.container(horizontal=True):
    side = st.segmented_control(
        "Side",
        ["tail", "head"],
        default="tail",
        format_func="Typical {}".format,
        required=True,
        label_visibility="collapsed",
    )
    variant = st.segmented_control(
        "Prototype of",
        ["all", "top5"],
        default="all",
        format_func={"all": "Of all", "top5": "Of top five"}.__getitem__,
        required=True,
        label_visibility="collapsed",
    )
directed = relation if side == "tail" else graph.inverse(relation)
similarity = prototypes.similarity_of(model, directed, "top5" if variant == "top5" else "all")
with left:
    view, scored = querying.scores_of(session, query)
    candidates = view.predict(scored, session.weights).order(10) if relation_id == query.relation else NO_ENTITIES
    lassoed = prototypes.entity_map(model, drawn, relation, colouring == "Type", candidates, found)
    notes = [
        "★ is the prototype of all, ✕ of the five most frequent. A map bends distances: trust the figures beside it."
    ]
    if len(candidates):
        notes.append(f"Rings are the top answers to: {query_title(graph, *query.positions(graph))}")
    if len(drawn.sample) < len(graph.entities):
        notes.append(f"The map shows a sample of {len(drawn.sample):,} of the {len(graph.entities):,} entities.")
    say(" ".join(notes), "quiet")
with right:
    prototypes.similarities(graph, similarity, side or "tail")
    if found is not None:
        say(
            f"{graph.entities.names[found]} has similarity {similarity.values[found]:.3f}, above "
            f"{similarity.above(found)[0]:.0%} of the known {side}s."
        )
if lassoed:
    say(f"{len(lassoed):,} entities in the lasso", "heading")
    prototypes.entity_table(graph, lassoed, similarity.values)
if "prototypes" not in model.entry.signals:
    say("This model does not rerank with prototypes. They are shown here all the same.", "quiet")

say("Which relations share a type", "heading")
prototypes.relation_map(model, drawn, directed)
