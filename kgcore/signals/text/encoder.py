"""The cross-encoder: a pretrained transformer with a small trained adapter, giving p(the triple is true)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
lazy from peft import LoraConfig, get_peft_model

from kgcore.data.graph import Floats
from kgcore.signals.pretrained import by_length, load_pretrained, padded, trial_of
from kgcore.signals.signal import Arrays, Unavailable
from kgcore.signals.text.inputs import Pair
from kgcore.training.hardware import product_dtype
from kgcore.training.workers import all_reduce, shard

RANK = 16
MOST_TOKENS = 256
# Layers that a checkpoint lacks, such as a pooler, stay frozen and are not saved. Every load must draw them alike.
MISSING_LAYERS_SEED = 0
# The last model that was used, by its fingerprint and device.
_LOADED: dict[tuple[str, str], tuple[Any, Any]] = {}


@torch.random.fork_rng(devices=[])
def adapted(name: str, revision: str | None, seed: int = 0) -> tuple[Any, Any]:
    """The tokenizer, and the frozen model with a fresh LoRA adapter and a trainable one-logit head."""
    torch.manual_seed(MISSING_LAYERS_SEED)
    tokenizer, model = load_pretrained(
        "AutoModelForSequenceClassification", name, revision, num_labels=1, ignore_mismatched_sizes=True
    )
    _read_first_token_only(model)
    torch.manual_seed(seed)
    config = LoraConfig(task_type="SEQ_CLS", r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
    with warnings.catch_warnings():
        # peft mends this by itself, for GPT-2's transposed layers.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        return tokenizer, get_peft_model(model, config)


def check(name: str) -> None:
    """Fetch an encoder, and have it read a batch that needs padding, so that one which cannot is refused early."""
    with trial_of(name), torch.no_grad():
        tokenizer, model = adapted(name, None)
        pairs = [("a", "b"), ("a longer", "pair of texts")]
        model.eval()(**padded(tokenizer, tokenised(tokenizer, pairs), np.arange(len(pairs)), "cpu"))


def trainable(model: Any) -> dict[str, torch.Tensor]:
    return {name: tensor for name, tensor in model.named_parameters() if tensor.requires_grad}


def _read_first_token_only(model: Any) -> None:
    """BERT classifies from its first token, so after the last attention the others need no more work."""
    if model.config.model_type == "bert":
        last = model.bert.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda module, inputs: tuple(tensor[:, :1] for tensor in inputs))


def tokenised(tokenizer: Any, pairs: Sequence[Pair]) -> Any:
    """Descriptions come cut to size. The token limit only guards against text that is dense in tokens."""
    first, second = map(list, zip(*pairs, strict=True))
    return tokenizer(first, second, truncation="longest_first", max_length=min(MOST_TOKENS, tokenizer.model_max_length))


def with_adapter(name: str, revision: str | None, adapter: Arrays) -> tuple[Any, Any]:
    """The tokenizer, and a plain model with the trained adapter folded into its weights."""
    tokenizer, model = adapted(name, revision)
    for key, tensor in trainable(model).items():
        if key not in adapter or adapter[key].shape != tensor.shape:
            raise Unavailable(f"The saved text adapter does not fit the encoder {name}. Build the text signal again.")
        tensor.data.copy_(torch.tensor(adapter[key]))
    return tokenizer, model.merge_and_unload().eval()


def probabilities(
    name: str,
    revision: str | None,
    fingerprint: str,
    adapter: Arrays,
    pairs: Sequence[Pair],
    device: str,
    precision: str,
) -> Floats:
    """Each worker reads its share of the pairs, and all return the whole result."""
    if (fingerprint, device) not in _LOADED:
        tokenizer, model = with_adapter(name, revision, adapter)
        _LOADED.clear()
        _LOADED[fingerprint, device] = tokenizer, model.to(device, product_dtype(device, precision))
    tokenizer, model = _LOADED[fingerprint, device]
    mine, scores = np.arange(len(pairs))[shard()], torch.zeros(len(pairs), device=device)
    if len(mine):
        encoded = tokenised(tokenizer, [pairs[index] for index in mine])
        with torch.no_grad():
            for rows in by_length([len(ids) for ids in encoded["input_ids"]], device):
                scores[mine[rows]] = model(**padded(tokenizer, encoded, rows, device)).logits[:, 0].float().sigmoid()
    all_reduce(scores)
    return scores.cpu().numpy()
