"""The steps of the lesson. Each has one control, a formula with the present numbers, and a question for the class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import streamlit as st

from kgcore.analysis.examples import examples
from kgcore.metrics.ranks import rank
from kgcore.rerank.prediction import Prediction
from kgcore.signals.registry import WEIGHTS
from kgcore.signals.scores import NO_ENTITIES, QueryScores
from kgcore.storage.manifest import BASE, RERANKED
from kgcore.storage.places import PAPERS_ONLY
from kgcore.workspace.model import Model
from kgcore.workspace.workspace import Workspace
from pages.sections.evaluate.ranks import baseline_ranks
from pages.session.server import BY_MODEL
from pages.widgets.board import board
from pages.widgets.sliders import on_move
from pages.widgets.text import query_title, say

ROWS = 7


@st.cache_resource(max_entries=32, hash_funcs=BY_MODEL, show_spinner=False)
def _scored(model: Model, row: tuple[int, ...]) -> QueryScores:
    return model.score_query(row[0], row[1], "valid", row[2])


@st.cache_resource(hash_funcs=BY_MODEL, show_spinner=False)
def _swayed(model: Model, signal: str, key: str, kind: str) -> tuple[int, ...]:
    """An example that this one weight fixes or breaks by itself, at half its range or less."""
    rows = examples(model, kind, f"{signal} alone")[:60].tolist()
    for row in map(tuple, rows):
        scored = _scored(model, row)
        if key in scored.signal_scores:
            first = [
                Prediction(model.reranker, scored, {key: WEIGHTS[key].most * share}).order(1)[0] == row[2]
                for share in (0.4, 1)
            ]
            if first == [kind == "fixed"] * 2:
                return row
    return tuple(rows[0])


@dataclass(frozen=True)
class Lesson:
    demo: Workspace

    @property
    def model(self) -> Model:
        return self.demo.model()

    @cached_property
    def _opening(self) -> tuple[int, ...]:
        return tuple(examples(self.model, "fixed")[0].tolist())

    def _show(
        self, key: str, model: Model, row: tuple[int, ...], slider: str | None = None, show_answer: bool = True
    ) -> Prediction:
        values = st.session_state.setdefault(f"lesson.{key}", {})
        prediction, graph = Prediction(model.reranker, _scored(model, row), dict(values)), model.graph
        with st.container(gap=None):
            say(query_title(graph, row[0], row[1]), "heading")
            say(graph.entities.descriptions[row[0]])
        tuned = model.reranker.values(model.tuned, row[1])
        moved = on_move(f"board.{key}", values.update, lambda: values.update({slider: tuned.get(slider or "", 0)}))
        board(
            f"board.{key}",
            prediction,
            [slider] if slider else [],
            tuned,
            moved,
            rows=ROWS,
            show_known=False,
            show_answer=show_answer,
        )
        return prediction

    def _sum(self, key: str, signal: str, slider: str, kind: str, term: str) -> None:
        model = self.model if signal == "evidence" else self.demo.model(PAPERS_ONLY)
        row = _swayed(model, signal, slider, kind)
        prediction = self._show(key, model, row, slider)
        found, weight = prediction.candidate(row[2]), prediction.weights.get(slider, 0)
        st.latex(
            rf"\text{{answer's score}} = \text{{base}} + \{slider} \cdot {term} = {found.base_score:.2f} + "
            rf"{weight:.2f} \cdot "
            rf"{prediction.signal_scores[slider][row[2]]:.2f} = {found.score:.2f} \quad (\text{{rank }} {found.rank:g})"
        )

    def task(self) -> None:
        revealed = st.toggle("Reveal the answer")
        found = self._show("task", self.model, self._opening, show_answer=revealed).candidate(self._opening[2])
        place = f"{found.rank:g}" if revealed else "?"
        st.latex(
            rf"\text{{rank}} = 1 + \text{{candidates scored above the answer}} = {{{place}}} \text{{ of }} "
            rf"{len(self.demo.graph.entities)}"
        )

    def embeddings(self) -> None:
        name = st.selectbox(
            "Score function",
            [name for name in self.demo.manifest.models if name != PAPERS_ONLY],
            format_func=lambda name: self.demo.model(name).title,
            width=240,
        )
        model = self.demo.model(name)
        found = self._show("embeddings", model, self._opening).candidate(self._opening[2])
        head = model.reranker.base.embeddings.entities[self._opening[0]]
        st.latex(
            rf"h = ({head[0]:.2f}, {head[1]:.2f}, \ldots) \in \mathbb{{R}}^{{{len(head)}}} \qquad f(h, r, t) = "
            rf"{model.function.formula} = {found.base_score:.2f}"
        )

    def filtering(self) -> None:
        model, results = self.model, self.model.results("valid")
        known = np.array(
            [
                len(model.reranker.known("valid").answers(entity, relation))
                for entity, relation, _ in results.rows.tolist()
            ]
        )
        row = tuple(results.rows[np.argmin(abs(known - 5) + abs(results.ranks[BASE] - 2))].tolist())
        scored, filtered = _scored(model, row), st.toggle("Filter out the other right answers")
        prediction = Prediction(model.reranker, scored, {})
        say(query_title(model.graph, row[0], row[1]), "heading")
        listed = [
            e for e in np.argsort(-scored.base)[: 2 * ROWS].tolist() if not (filtered and e in prediction.unranked)
        ][:ROWS]
        what = {
            entity: "the answer we ask for"
            if entity == row[2]
            else {"new": "not a known fact"}.get(prediction.status(entity), "also right")
            for entity in listed
        }
        st.dataframe(
            [
                {"rank": i, "candidate": model.graph.entities.names[e], "it is": what[e]}
                for i, e in enumerate(listed, 1)
            ],
            hide_index=True,
            width=640,
        )
        raw, fair = (rank(scored.base, row[2], skipped) for skipped in (NO_ENTITIES, prediction.unranked))
        less, place = (rf" - {raw - fair:g}\text{{ also right}}", fair) if filtered else ("", raw)
        st.latex(
            rf"\text{{rank}} = 1 + {raw - 1:g}\text{{ ahead}}{less} = {place:g} \qquad \text{{reciprocal "
            rf"rank}} = 1/{place:g} = {1 / place:.2f}"
        )

    def prototypes(self) -> None:
        self._sum("prototypes", "prototypes", "beta", "fixed", r"\text{likeness}")

    def text(self) -> None:
        self._sum("text", "text", "lambda", "fixed", r"\text{(scaled) } p")

    def evidence(self) -> None:
        self._sum("evidence", "evidence", "mu", "fixed", r"\text{evidence}")

    def hurting(self) -> None:
        self._sum("hurting", "text", "lambda", "broke", r"\text{(scaled) } p")
        ranks = self.model.results("valid").ranks
        helped, hurt = (ranks[RERANKED] < ranks[BASE]).sum(), (ranks[RERANKED] > ranks[BASE]).sum()
        say(
            f"With all signals tuned, reranking helps {helped:,} of the {len(ranks[BASE]):,} validation "
            f"queries and hurts {hurt:,}."
        )

    def metrics(self) -> None:
        results, k = self.model.results("valid"), st.select_slider("k", [1, 3, 10, 30, 100, 300, 1000], 1, width=420)
        popular = baseline_ranks(self.model, "valid", "Popularity", results.rows)
        scorers = {
            "Always name the most popular answers": popular,
            self.model.title: results.ranks[BASE],
            "With reranking": results.ranks[RERANKED],
        }
        tails = ~self.demo.graph.asks_head(results.rows[:, 1])
        sides = {"tail queries": tails, "head queries": ~tails, "both": np.ones(len(tails), bool)}
        table = [
            {f"Hits@{k}": name} | {side: float((ranks[own] <= k).mean()) for side, own in sides.items()}
            for name, ranks in scorers.items()
        ]
        bars = {side: st.column_config.ProgressColumn(format="%.2f", min_value=0, max_value=1) for side in sides}
        st.dataframe(table, hide_index=True, column_config=bars)
        hits, total = int((popular[tails] <= k).sum()), int(tails.sum())
        st.latex(
            rf"\text{{Hits@}}{k}\text{{ of popularity, on tails}} = \frac{{\text{{answers ranked}} \le "
            rf"{k}}}{{\text{{queries}}}} = \frac{{{hits}}}{{{total}}} = {hits / total:.2f}"
        )


@dataclass(frozen=True)
class LessonStep:
    title: str
    idea: str
    show: Callable[[Lesson], None]
    ask: str


STEPS = (
    LessonStep(
        "The task",
        "A knowledge graph is a list of facts: head, relation, tail. We hid some. A link predictor scores "
        "every entity as the missing end, and we see where the hidden one lands.",
        Lesson.task,
        "Which candidate would you pick, and what did you use that a bare list of facts does not hold?",
    ),
    LessonStep(
        "Embeddings",
        "Each entity and relation is a list of numbers, trained so that known facts score high. The model "
        "never sees a name or a description.",
        Lesson.embeddings,
        "Do the wrong answers have something in common? What has the model learned, and what not?",
    ),
    LessonStep(
        "Filtered rank",
        "Many queries have several right answers. Those that we already know should not count against the "
        "one that we hid. MRR is the mean of 1/rank.",
        Lesson.filtering,
        "The filter knows only the facts in the graph. What happens to a true answer that nobody recorded?",
    ),
    LessonStep(
        "Prototypes",
        "Average the vectors of all of a relation's tails and you have its typical tail. Drag β to lift the "
        "candidates that resemble it.",
        Lesson.prototypes,
        "The likeness is the same whoever asks. When is that a help, and for which relation would it be useless?",
    ),
    LessonStep(
        "Text",
        "A transformer reads both descriptions and gives p, how true the fact sounds. It is slow, so it "
        "reads only ten candidates. Drag λ.",
        Lesson.text,
        "Which words gave the answer away? What if the right answer had been eleventh?",
    ),
    LessonStep(
        "Graph evidence",
        "Paths, similar facts and names in descriptions can point to an answer that the embeddings missed. A "
        "small network weighs them. Drag μ.",
        Lesson.evidence,
        "Which chain of two facts would convince you here? How could you count how often such a chain is right?",
    ),
    LessonStep(
        "When it hurts",
        "Here the base model was right. Drag λ and watch a signal that helps on average break this query.",
        Lesson.hurting,
        "Is the new top answer really wrong? Would you lower λ for everyone because of this one query?",
    ),
    LessonStep(
        "Metrics mislead",
        "Hits@k is the share of answers in the top k. Compare the model with a rule that ignores the "
        "question, and move k.",
        Lesson.metrics,
        "Pick a k and a column that make the mindless rule look good. What should a paper report so that it "
        "cannot do that?",
    ),
)
