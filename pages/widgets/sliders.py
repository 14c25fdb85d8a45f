"""The sliders on a page, and what they send back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from kgcore.display.sliders import SliderPanel
from pages.session.state import Session


@dataclass(frozen=True, kw_only=True)
class Sliders(SliderPanel):
    move: Callable[[dict[str, float]], None]
    reset: Callable[[], None]
    use_method: Callable[[str], None] = lambda method: None

    @classmethod
    def of_session(
        cls,
        session: Session,
        relation: str | None,
        idle: Mapping[str, str] | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> Sliders:
        return cls.of_model(
            session.model,
            session.weights,
            relation,
            idle=idle or {},
            notes=notes or {},
            move=lambda values: session.move(values, relation),
            reset=lambda: session.move_to_tuned(relation),
            use_method=session.switch_method,
        )

    def data(self, component: str) -> dict[str, Any]:
        # The browser trusts these values only once they answer the last move that it sent.
        return {"groups": self.groups(), "answered": st.session_state.get(f"{component}.answered")}

    def handlers(self, component: str) -> dict[str, Callable[[Any], None]]:
        def moved(event: dict[str, Any]) -> None:
            st.session_state[f"{component}.answered"] = event["number"]
            if event["reset"]:
                self.reset()
            self.move(event["values"])

        return {"moved": moved, "method": lambda method: self.use_method(str(method))}
