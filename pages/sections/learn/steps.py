"""The steps of the lesson. Each has one control, a formula with the present numbers, and a question for the class."""

from collections.abc import Callable
from dataclasses import dataclass

from pages.sections.learn import basics, place, signals
from pages.widgets.controls import segments

ABOUT = (
    "The lesson runs live on the demo graph, with validation queries that the code picks to make each point. "
    "Your own workspace, weights, restriction and what-if do not apply here."
)


@dataclass(frozen=True)
class LessonStep:
    title: str
    idea: str
    show: Callable[[], None]
    ask: str


STEPS = (
    LessonStep(
        "The task",
        "A knowledge graph is a list of facts: head, relation, tail. We hid some. A link predictor scores "
        "every entity as the missing end, and we see where the hidden one lands.",
        basics.task,
        "Which candidate would you pick, and what did you use that a bare list of facts does not hold?",
    ),
    LessonStep(
        "Embeddings",
        "Each entity and relation is a list of numbers, trained so that known facts score high. The model "
        "never sees a name or a description.",
        basics.embeddings,
        "Do the wrong answers have something in common? What has the model learned, and what not?",
    ),
    LessonStep(
        "Filtered rank",
        "Many queries have several right answers. Those that we already know should not count against the "
        "one that we hid. MRR is the mean of 1/rank.",
        basics.filtering,
        "The filter knows only the facts in the graph. What happens to a true answer that nobody recorded?",
    ),
    LessonStep(
        "Prototypes",
        "Average the vectors of all of a relation's tails and you have its typical tail. Drag β to lift the "
        "candidates that resemble it.",
        signals.prototypes,
        "The similarity is the same whoever asks. When is that a help, and for which relation would it be useless?",
    ),
    LessonStep(
        "Text",
        "A transformer reads both descriptions and gives p, how true the fact sounds. It is slow, so it "
        "reads only ten candidates. Drag λ. The temperature only sets the units.",
        signals.text,
        "Which words gave the answer away? What if the right answer had been eleventh?",
    ),
    LessonStep(
        "Graph evidence",
        "Paths, similar facts and names in descriptions can point to an answer that the embeddings missed. A "
        "small network weighs them. Drag μ.",
        signals.evidence,
        "Which of these paths convinces you most? Does its percentage agree with you?",
    ),
    LessonStep(
        "When it hurts",
        "Here the base model was right. Drag λ and watch a signal that helps on average break this query.",
        signals.hurting,
        "Is the new top answer really wrong? Would you lower λ for everyone because of this one query?",
    ),
    LessonStep(
        "Metrics mislead",
        "Hits@k is the share of answers in the top k. Compare the model with a rule that ignores the "
        "question, and move k.",
        basics.metrics,
        "Pick a k and a column that make the mindless rule look good. What should a paper report so that it "
        "cannot do that?",
    ),
    LessonStep(
        "Invent a place",
        "Make up a place. Its vector is fitted to its two facts, with no retraining. See where it lands, and whom "
        "it lands beside.",
        place.invent,
        "Guess its neighbours first. Which moves it further: another kind, another country or another name?",
    ),
)


def picker() -> LessonStep:
    titles = {str(number): f"{number} · {step.title}" for number, step in enumerate(STEPS, 1)}
    return STEPS[int(segments("Step", "step", titles, width="stretch")) - 1]
