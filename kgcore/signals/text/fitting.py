"""Choosing what the cross-encoder trains on, and how much of it the time budget buys."""

from functools import partial

import numpy as np

from kgcore.progress import Step
from kgcore.signals.pretrained import load_pretrained, revision_of
from kgcore.signals.signal import Arrays, FitContext
from kgcore.signals.text import TextSettings
from kgcore.signals.text.encoder import tokenised
from kgcore.signals.text.finetune import finetune, wrong_answers
from kgcore.signals.text.inputs import Pair, pair_for
from kgcore.training.checkpoints import Checkpoint
from kgcore.training.pace import flops
from kgcore.training.workers import run_on_all

MOST_EPOCHS = 4
# A frozen layer costs 4 operations for each weight and token, forwards and back. The rest is adapters and overhead.
OPERATIONS = 7
MOST_STEPS_A_SECOND = 30


def fit_adapter(context: FitContext, settings: TextSettings) -> tuple[str, str]:
    """The adapter's key, and the revision of the encoder under it. A workspace's models share one adapter."""
    base = context.base
    graph = context.base.graph
    context.progress(Step("Loading the cross-encoder"))
    tokenizer, model = load_pretrained("AutoModel", settings.encoder)
    revision = revision_of(settings.encoder)

    def read(entity: int, relation: int, answer: int) -> Pair:
        return pair_for(graph, graph.triple(entity, relation, answer), settings.style, settings.characters)

    def adapter(key: str) -> Arrays:
        random = np.random.default_rng(context.seed)
        facts = graph.directed(graph.evaluation_triples("train"))
        pairs = settings.pairs
        if not pairs:
            sample = tokenised(tokenizer, [read(*row) for row in facts[:: 1 + len(facts) // 200].tolist()])
            tokens = np.mean([len(ids) for ids in sample["input_ids"]])
            rate = flops(context.device) / (OPERATIONS * tokens * model.num_parameters(exclude_embeddings=True))
            pairs = int(60 * settings.minutes * min(rate, MOST_STEPS_A_SECOND * settings.batch))
        rows = np.concatenate([random.permutation(facts) for _ in range(MOST_EPOCHS)])[: max(1, pairs // 2)]
        rival, among = (context.transe(), 1) if settings.negatives == "transe" else (base.embeddings, 10)
        context.progress(Step("Choosing hard wrong answers"))
        wrong = wrong_answers(base, rival, rows, among, random)
        examples = [
            (read(entity, relation, answer), read(entity, relation, other))
            for (entity, relation, answer), other in zip(rows.tolist(), wrong.tolist(), strict=True)
            if other >= 0
        ]
        checkpoint = Checkpoint(context.artifacts.checkpoint(f"{key}-{len(examples)}"))
        run = partial(
            finetune,
            batch=settings.batch,
            learning_rate=settings.learning_rate,
            seed=context.seed,
            device=context.device,
            checkpoint=checkpoint,
        )
        return run_on_all(run, (settings.encoder, revision or None), examples, progress=context.progress)

    learned_from = settings.model_dump(exclude={"k", "reference", "precision"})
    return context.shared("adapter", [learned_from, revision, context.seed], adapter), revision
