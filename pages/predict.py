"""One query, before and after reranking."""

import streamlit as st

from pages.sections.predict import comparison, controls, details, ranking, resting, supposing
from pages.session import server
from pages.session.state import current
from pages.widgets import querying
from pages.widgets.ranked import baseline, predict

session = current()
query = querying.current_query(session)

controls.query_heading(session, query)
controls.query_row(session, query)
toolbar = controls.toolbar(session)
with st.container():
    supposing.panel(session, query)
with st.container():
    ranked = predict(session, query)
    before = baseline(session, ranked)
    ranked.say_what_is_missing(session)
    ranking.say_what_changed(ranked, before, toolbar)
controls.caption(session, toolbar, ranked.prediction)
ranking.ranking_board(session, ranked, before, toolbar)
with st.container():
    resting.finding(session, ranked)
details.details(session, ranked.prediction, before, toolbar.show_answer)
comparison.comparison(session, ranked.prediction)
server.warm_up(session.model)
