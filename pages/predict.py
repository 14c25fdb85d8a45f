"""One query, before and after reranking."""

import streamlit as st

from pages.sections.predict import comparison, controls, details, ranking
from pages.session import server
from pages.session.state import current
from pages.widgets import querying

session = current()
query = querying.opening_query(session)

controls.query_heading(session, query)
querying.query_bar(session, query)
toolbar = controls.toolbar(session)
with st.container():
    ranked = querying.predict(session, query)
    ranked.say_what_is_missing(session.model)
controls.caption(session, toolbar, ranked.prediction)
ranking.ranking_board(session, query, ranked, toolbar)
details.details(session, ranked.prediction, toolbar.show_answer)
comparison.comparison(session, ranked.prediction)
server.warm_up(session.model)
