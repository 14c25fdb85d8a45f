"""The least that a Streamlit page with a slider can be."""

import streamlit as st

st.text(st.slider("weight", 0, 100, 50))
