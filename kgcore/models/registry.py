"""Every score function by name: ours, then those of the entry point group `kgcore.models`."""

from kgcore.errors import UserError
from kgcore.models.complex import ComplEx
from kgcore.models.distmult import DistMult
from kgcore.models.function import ScoreFunction
from kgcore.models.transe import TransE, TransEL1, TransEL2
from kgcore.models.transh import TransH, TransHFree
from kgcore.models.typed import TypeComplEx, TypeDM
from kgcore.plugins import plugins

MODELS: dict[str, ScoreFunction] = {
    "complex": ComplEx(),
    "distmult": DistMult(),
    "transe": TransE(),
    "transe-l1": TransEL1(),
    "transe-l2": TransEL2(),
    "transh": TransH(),
    "transh-free": TransHFree(),
    "typedm": TypeDM(),
    "typecomplex": TypeComplEx(),
} | {name: kind() for name, kind in plugins("kgcore.models").items()}


def score_function(name: str) -> ScoreFunction:
    if name not in MODELS:
        raise UserError(f"There is no model called {name!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
