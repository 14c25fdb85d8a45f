"""Fine-tuning the cross-encoder on training facts and hard wrong answers: equation 3 of the text paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_linear_schedule_with_warmup

from kgcore.data.graph import Ints
from kgcore.metrics.ranks import query_batches, top
from kgcore.models.embeddings import Embeddings
from kgcore.progress import Progress, Step, silent
from kgcore.signals.pretrained import padded
from kgcore.signals.signal import Arrays, Base
from kgcore.signals.text.encoder import adapted, tokenised, trainable
from kgcore.signals.text.inputs import Pair
from kgcore.training.checkpoints import Checkpoint
from kgcore.training.hardware import product_dtype, repeatable
from kgcore.training.workers import all_reduce, shard

# Batches are cut from this many at a time, sorted by length.
POOL = 32
# The share of the steps over which the learning rate rises.
WARM_UP = 0.06


def wrong_answers(base: Base, model: Embeddings, rows: Ints, among: int, random: np.random.Generator) -> Ints:
    """For each row, one of `model`'s best `among` answers that are not in train; −1 if there is none."""
    wrong = np.full(len(rows), -1)
    for batch in query_batches(rows, base.train.stride):
        scores = model.scores(batch.entities, batch.relations)
        scores[base.train.pairs(batch.entities, batch.relations)] = -np.inf
        for row, own_rows in zip(scores, batch.rows, strict=True):
            if len(best := top(row, among)):
                wrong[own_rows] = random.choice(best, len(own_rows))
    return wrong


def finetune(
    encoder: tuple[str, str | None],
    examples: Sequence[tuple[Pair, Pair]],
    batch: int,
    learning_rate: float,
    seed: int,
    device: str,
    checkpoint: Checkpoint,
    progress: Progress = silent,
) -> Arrays:
    """One pass over (true, false) examples. The two of an example share a batch, which steadies the gradient."""
    tokenizer, model = adapted(*encoder, seed)
    # In evaluation mode there is no dropout: a short run gains nothing from it, and a resumed one repeats exactly.
    tensors = trainable(model.to(device).eval())
    optimizer = torch.optim.AdamW(tensors.values(), weight_decay=0.0)
    batches = _batches(examples, max(1, batch // 2), np.random.default_rng(seed))
    done = 0
    if checkpoint.found:
        saved, notes = checkpoint.found
        done = notes["steps"]
        for name, tensor in tensors.items():
            tensor.data.copy_(saved[name])
            moments = {part: saved[f"{name}/{part}"].to(device) for part in ("exp_avg", "exp_avg_sq")}
            optimizer.state[tensor] = moments | {"step": torch.tensor(float(done))}
    optimizer.param_groups[0]["initial_lr"] = learning_rate
    schedule = get_linear_schedule_with_warmup(optimizer, WARM_UP * len(batches), len(batches), last_epoch=done - 1)
    for step, rows in enumerate(batches[done:], done + 1):
        for tensor in tensors.values():
            tensor.grad = torch.zeros_like(tensor)
        if pairs := [pair for row in rows[shard()] for pair in examples[row]]:
            with repeatable(device):
                (_loss(tokenizer, model, pairs, device) / (2 * len(rows))).backward()
        all_reduce(*(tensor.grad for tensor in tensors.values() if tensor.grad is not None))
        torch.nn.utils.clip_grad_norm_(tensors.values(), 1.0)
        optimizer.step()
        schedule.step()
        if checkpoint.due:
            state = {f"{name}/{part}": v for name, t in tensors.items() for part, v in optimizer.state[t].items()}
            checkpoint.save(tensors | state, {"steps": step})
        progress(Step("Training the cross-encoder", step, len(batches)))
    return {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in tensors.items()}


def _loss(tokenizer: Any, model: Any, pairs: Sequence[Pair], device: str) -> torch.Tensor:
    """Summed over pairs that are true and false by turns."""
    with torch.autocast(device, torch.bfloat16, enabled=product_dtype(device) == torch.bfloat16):
        logits = model(**padded(tokenizer, tokenised(tokenizer, pairs), np.arange(len(pairs)), device)).logits
    labels = torch.tensor([1.0, 0.0] * (len(pairs) // 2), device=device)
    return binary_cross_entropy_with_logits(logits[:, 0].float(), labels, reduction="sum")


def _batches(examples: Sequence[tuple[Pair, Pair]], size: int, random: np.random.Generator) -> list[Ints]:
    lengths = np.array([max(len(a) + len(b) for a, b in example) for example in examples])
    batches = []
    for start in range(0, len(examples), POOL * size):
        pool = start + np.argsort(lengths[start : start + POOL * size], kind="stable")
        batches += [pool[first : first + size] for first in random.permutation(np.arange(0, len(pool), size))]
    return batches
