"""A relation's heads, tails and prototypes on a map, with their true similarities beside it."""

import streamlit as st

from pages.sections.prototypes import controls, entities, relations, similarities
from pages.widgets.frame import heading

session = heading(
    "Prototypes",
    "A prototype is the mean vector of a relation's heads, or of its tails: its typical member.",
    ranks=False,
)
subject = controls.toolbar(session)
left, right = st.columns([3, 2], gap="medium")
with right:
    prototype = similarities.prototype_picker(subject)
    similarities.distribution(subject, prototype)
with left:
    lassoed = entities.entity_map(session, subject)
similarities.lasso_table(subject, prototype, lassoed)
relations.relation_map(subject, prototype.relation)
