"""The round trip of a session through the page's address, so that a reload, a link or Back gives the same view."""

from collections.abc import Mapping
from contextlib import suppress
from typing import cast
from urllib.parse import quote_plus

import streamlit as st

from kgcore.data.graph import Side
from kgcore.errors import UserError
from kgcore.rerank.methods import EVERYTHING
from kgcore.rerank.weights import ZERO, Weights
from pages.session import what_if
from pages.session.query import QueryChoice
from pages.session.server import workspaces
from pages.session.state import Session, current
from pages.session.weights import WeightChoice

QUERY_KEYS = ("entity", "relation", "side", "answer")
PIN_KEYS = ("pin1", "pin2")
RANKING_KEYS = ("model", "method", "preset", "weights", "types", "listed", "what_if")
SESSION_KEYS = ("workspace", "example", "open", *RANKING_KEYS, *QUERY_KEYS, *PIN_KEYS)
# Servers and proxies refuse very long addresses.
LONGEST_LIST = 2000
LONGEST_WHAT_IF = 4000
LEFT_OUT = "…"


def what_if_fits(session: Session) -> bool:
    return len(quote_plus(what_if.to_text(session.what_if))) <= LONGEST_WHAT_IF


def to_link(session: Session) -> dict[str, str]:
    parts = {"workspace": session.workspace_name, "model": session.model_name, "preset": session.choice.preset}
    parts["method"] = None if session.method == EVERYTHING else session.method
    if query := session.query:
        parts |= {"entity": query.entity, "relation": query.relation, "side": query.side, "answer": query.answer}
    parts |= {"example": session.example_kind, "open": session.focus}
    parts |= dict(zip(PIN_KEYS, session.pins, strict=False))
    if session.choice.edits != ZERO:
        parts["weights"] = session.choice.edits.model_dump_json(exclude_defaults=True)
    parts["types"] = "\n".join(session.types)
    parts["listed"] = session.listed if len(session.listed) <= LONGEST_LIST else LEFT_OUT
    if session.what_if:
        parts["what_if"] = what_if.to_text(session.what_if) if what_if_fits(session) else LEFT_OUT
    return {key: value for key, value in (parts | session.options).items() if value}


def from_link(link: Mapping[str, str], earlier: Session | None = None) -> Session:
    """What a link does not hold is kept from the `earlier` session, if that was of the same workspace."""
    session = Session(
        workspace_name=link.get("workspace", next(iter(workspaces()))),
        model_name=link.get("model"),
        method=link.get("method", EVERYTHING),
        example_kind=link.get("example"),
        focus=link.get("open"),
        pins=list(dict.fromkeys(link[key] for key in PIN_KEYS if key in link)),
        types=tuple(link.get("types", "").splitlines()),
        options={key: value for key, value in link.items() if key not in SESSION_KEYS},
    )
    if earlier is None or earlier.workspace_name != session.workspace_name:
        earlier = Session(session.workspace_name)
    session.other_choices = earlier.other_choices
    _read_list(session, link.get("listed", ""), earlier.listed)
    _read_what_if(session, link.get("what_if", "{}"), earlier)
    _read_query(session, link)
    _read_weights(session, link)
    return session


def _read_list(session: Session, linked: str, earlier: str) -> None:
    session.listed = earlier if linked == LEFT_OUT else linked
    if linked == LEFT_OUT and not earlier:
        session.problems.append("The list of candidates was too long for a link, so it is not applied.")


def _read_what_if(session: Session, linked: str, earlier: Session) -> None:
    if linked == LEFT_OUT and not what_if_fits(earlier):
        session.what_if = earlier.what_if
    elif linked == LEFT_OUT or len(linked) > LONGEST_WHAT_IF:
        session.problems.append("The what-if was too long for a link, so it is not applied.")
    else:
        try:
            session.what_if = what_if.from_text(linked)
        except UserError as error:
            session.problems.append(f"The link's what-if is not applied. {error}")


def _read_query(session: Session, link: Mapping[str, str]) -> None:
    side = link.get("side", "tail")
    if {"entity", "relation"} <= link.keys() and side in ("head", "tail"):
        session.query = QueryChoice(link["entity"], link["relation"], cast(Side, side), answer=link.get("answer"))
    elif link.keys() & set(QUERY_KEYS):
        session.problems.append(
            "The link's query is incomplete: it needs an entity, a relation and a side, head or tail."
        )


def _read_weights(session: Session, link: Mapping[str, str]) -> None:
    if session.workspace_name in workspaces():
        # The weights of a workspace's own signals are known once it is open.
        with suppress(UserError):
            _ = session.workspace
    try:
        edits = Weights.read(link.get("weights", "{}"))
    except UserError as error:
        session.problems.append(f"The link's weights were not applied. {error}")
        edits = ZERO
    session.choice = WeightChoice(link.get("preset"), edits)


def arrive() -> Session:
    """Follow the address when it is not the one last written: on the first run, and after Back or Forward."""
    link = st.query_params.to_dict()
    session: Session | None = st.session_state.get("session")
    written = st.session_state.get("link")
    # A quick second click comes with the address from before the first. It has changed the session, as Back never does.
    went_back = session is not None and link not in ({}, written) and to_link(session) == written
    if session is None or went_back:
        st.session_state["session"] = from_link(link, session)
    return current()


def write_link() -> None:
    link = to_link(current())
    st.session_state["link"] = link
    if link != st.query_params.to_dict():
        st.query_params.from_dict(link)
