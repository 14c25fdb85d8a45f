"""The figures as printed by Zhang et al. 2021 (the text paper) and Lu et al. (the prototype paper)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One model of a table. `signal` is what reranks it, with `variant` for prototypes."""

    dataset: str
    label: str
    model: str
    printed: tuple[float, ...]
    signal: str | None = None
    variant: str = "all"


@dataclass(frozen=True)
class PrintedTable:
    title: str
    measures: tuple[tuple[str, str], ...]
    """(metric, "head", "tail" or "both"), in the order of each row's printed figures."""
    rows: tuple[Row, ...]
    described_only: bool = False


HITS = (("hits@1", "both"), ("hits@2", "both"), ("hits@3", "both"))
BY_SIDE = tuple((metric, side) for metric in ("hits@1", "mrr") for side in ("head", "tail", "both"))


def _six(dataset: str, *printed: tuple[float, ...]) -> tuple[Row, ...]:
    models = [
        ("DistMult", "distmult", None),
        ("TypeDM", "typedm", None),
        ("RerankDM", "distmult", "prototypes"),
        ("ComplEx", "complex", None),
        ("TypeComplEx", "typecomplex", None),
        ("RerankComplEx", "complex", "prototypes"),
    ]
    return tuple(
        Row(dataset, label, model, own, signal) for (label, model, signal), own in zip(models, printed, strict=True)
    )


_FB15K_237 = _six(
    "fb15k-237",
    (0.1177, 0.2736, 0.1956, 0.1967, 0.3706, 0.2837),
    (0.1382, 0.3077, 0.2230, 0.2283, 0.4101, 0.3192),
    (0.1228, 0.3057, 0.2142, 0.2007, 0.3966, 0.2987),
    (0.1100, 0.2741, 0.1920, 0.1700, 0.3549, 0.2624),
    (0.1222, 0.2724, 0.1973, 0.1952, 0.3682, 0.2817),
    (0.1107, 0.2910, 0.2008, 0.1700, 0.3692, 0.2696),
)

TABLES = {
    "text-1": PrintedTable(
        "Text paper, Table 1",
        HITS,
        (
            Row("fb15k", "TransE", "transe", (0.369, 0.539, 0.598)),
            Row("fb15k", "TransE (rerank)", "transe", (0.458, 0.552, 0.605), "text"),
            Row("fb15k", "TransH", "transh", (0.347, 0.576, 0.640)),
            Row("fb15k", "TransH (rerank)", "transh", (0.498, 0.597, 0.649), "text"),
            Row("fb15k-237", "TransE", "transe", (0.153, 0.234, 0.284)),
            Row("fb15k-237", "TransE (rerank)", "transe", (0.181, 0.243, 0.287), "text"),
            Row("fb15k-237", "TransH", "transh", (0.143, 0.231, 0.281)),
            Row("fb15k-237", "TransH (rerank)", "transh", (0.185, 0.250, 0.294), "text"),
        ),
        described_only=True,
    ),
    "prototypes-2": PrintedTable("Prototype paper, Table 2", BY_SIDE, _FB15K_237),
    "prototypes-3": PrintedTable(
        "Prototype paper, Table 3",
        BY_SIDE,
        _six(
            "wn18rr",
            (0.3692, 0.4263, 0.3977, 0.4063, 0.4613, 0.4338),
            (0.3666, 0.4218, 0.3942, 0.3945, 0.4600, 0.4273),
            (0.3969, 0.4292, 0.4131, 0.4107, 0.4624, 0.4365),
            (0.3950, 0.4228, 0.4089, 0.4176, 0.4475, 0.4325),
            (0.3698, 0.4075, 0.3886, 0.3869, 0.4343, 0.4106),
            (0.4075, 0.4314, 0.4194, 0.4332, 0.4517, 0.4425),
        ),
    ),
    "prototypes-4": PrintedTable(
        "Prototype paper, Table 4",
        BY_SIDE,
        _six(
            "yago3-10",
            (0.1414, 0.4298, 0.2842, 0.2441, 0.5267, 0.3854),
            (0.1564, 0.4438, 0.3001, 0.2573, 0.5224, 0.3898),
            (0.1390, 0.4329, 0.2859, 0.2451, 0.5323, 0.3887),
            (0.2732, 0.4630, 0.3681, 0.3702, 0.5325, 0.4514),
            (0.2364, 0.5168, 0.3766, 0.3361, 0.5840, 0.4600),
            (0.2794, 0.5372, 0.4083, 0.3766, 0.6074, 0.4920),
        ),
    ),
    "prototypes-5": PrintedTable(
        "Prototype paper, Table 5",
        BY_SIDE,
        (
            Row("fb15k-237", "RerankDM (A)", "distmult", _FB15K_237[2].printed, "prototypes"),
            Row(
                "fb15k-237",
                "RerankDM (D)",
                "distmult",
                (0.1256, 0.3096, 0.2176, 0.2032, 0.3994, 0.3013),
                "prototypes",
                "top5",
            ),
            Row("fb15k-237", "RerankComplEx (A)", "complex", _FB15K_237[5].printed, "prototypes"),
            Row(
                "fb15k-237",
                "RerankComplEx (D)",
                "complex",
                (0.1127, 0.2902, 0.2015, 0.1707, 0.3689, 0.2698),
                "prototypes",
                "top5",
            ),
        ),
    ),
}
