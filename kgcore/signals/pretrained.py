"""Pretrained transformers: loading them, and feeding them texts in batches of like length."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import huggingface_hub
lazy import torch
lazy import transformers

from kgcore.data.graph import Graph, Ints
from kgcore.data.languages import is_multilingual
from kgcore.files import user_path
from kgcore.signals import hub
from kgcore.signals.signal import Unavailable

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STRONG_SENTENCE_ENCODER = "sentence-transformers/all-mpnet-base-v2"
# What stands in for each where the text is not English. They have twice the layers.
MULTILINGUAL = {
    CROSS_ENCODER: "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    SENTENCE_ENCODER: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
REVISIONS = {
    MULTILINGUAL[CROSS_ENCODER]: "1427fd652930e4ba29e8149678df786c240d8825",
    MULTILINGUAL[SENTENCE_ENCODER]: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    CROSS_ENCODER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    STRONG_SENTENCE_ENCODER: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    SENTENCE_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# Without its files, transformers makes a tokenizer of the special tokens and at most a word separator.
FEWEST_WORDS = 2
BATCH_TOKENS = {"cpu": 2048, "mps": 8192, "cuda": 65536}
# Of the default encoders.
OPERATIONS_A_TOKEN = 2.6e7
SIZES = dict.fromkeys(MULTILINGUAL.values(), 2) | {STRONG_SENTENCE_ENCODER: 7}
CHARACTERS_A_TOKEN = 4.5


def encoder_for(graph: Graph, english: str) -> str:
    """One of the default encoders or, if the graph's text calls for it, its multilingual counterpart."""
    return MULTILINGUAL[english] if is_multilingual(graph) else english


def operations_a_token(encoder: str) -> float:
    return OPERATIONS_A_TOKEN * SIZES.get(encoder, 1)


def description_tokens(graph: Graph) -> float:
    """Roughly, of an entity's description."""
    sample = graph.entities.descriptions[:: 1 + len(graph.entities) // 1000]
    return float(np.mean([len(text) for text in sample])) / CHARACTERS_A_TOKEN


def is_downloaded(name: str, revision: str | None) -> bool:
    """Whether loading needs no network. It does not wait for transformers to import."""
    return hub.local_folder(name, revision or REVISIONS.get(name)) is not None


def revision_of(name: str) -> str:
    """The commit that a downloaded encoder was taken at, or "" for a folder."""
    cached = None if user_path(name).is_dir() else hub.cached_folder(name, REVISIONS.get(name))
    return cached.name if cached else ""


def load_pretrained(kind: str, name: str, revision: str | None = None, **options: Any) -> tuple[Any, Any]:
    """The tokenizer and the fp32 model, as the transformers class `kind`. A model's own code is never run."""
    revision = revision or REVISIONS.get(name)
    if not is_downloaded(name, revision):
        hub.check_on_hub(name, revision)
    load = _loader(kind, options)

    def attempt() -> tuple[Any, Any]:
        # Given a folder, transformers asks the Hub nothing. Given a name, it may even for what is cached.
        folder = hub.local_folder(name, revision)
        try:
            return load(name, revision) if folder is None else load(str(folder), None)
        except Exception as error:  # the Hub client, its HTTP library and transformers share no narrower class
            if folder is None and _is_of_transfer(error):
                why = f"its download did not finish ({hub.gist(error)}). Try again: whole files are kept."
                raise hub.cannot_load(name, why, hub.Unreachable) from error
            why = f"{hub.gist(error)}. Give a model or a folder that transformers can read with no code of its own."
            raise hub.cannot_load(name, why) from error

    tokenizer, model = hub.retried(attempt)
    _complete_tokenizer(name, tokenizer, model)
    return tokenizer, model


def _loader(kind: str, options: dict[str, Any]) -> Callable[[str, str | None], tuple[Any, Any]]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    huggingface_hub.logging.set_verbosity_error()
    # Else, for an older checkpoint, transformers asks the Hub to convert it and open a pull request on it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")

    def load(source: str, revision: str | None) -> tuple[Any, Any]:
        """The weights come last, so that a download which has them is whole."""
        where = {"revision": revision, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
        return tokenizer, getattr(transformers, kind).from_pretrained(source, dtype=torch.float32, **where, **options)

    return load


def _is_of_transfer(error: Exception) -> bool:
    """transformers turns most failed requests into an `OSError`, and lets the HTTP library's own errors through."""
    return isinstance(error, OSError) or type(error).__module__.startswith("httpx")


def _complete_tokenizer(name: str, tokenizer: Any, model: Any) -> None:
    """Padding is masked, so where a model has no token for it, as GPT-2 has none, another special one serves."""
    if len(tokenizer.get_vocab().keys() - tokenizer.all_special_tokens) < FEWEST_WORDS:
        raise Unavailable(
            f"The encoder {name} lacks its tokenizer files, so it would read every word as unknown. "
            "Put tokenizer.json beside its weights."
        )
    if tokenizer.pad_token is None:
        if (special := tokenizer.eos_token or tokenizer.unk_token) is None:
            raise hub.cannot_load(name, "its tokenizer has no token to pad a batch with. Give it a pad_token.")
        tokenizer.pad_token = special
    if getattr(model.config, "pad_token_id", None) is None:
        model.config.pad_token_id = tokenizer.pad_token_id


@contextmanager
def trial_of(name: str) -> Iterator[None]:
    """A first use of an encoder, in which any failure is the encoder's."""
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(
            f"The encoder {name} loads, but cannot read text as this signal needs ({hub.gist(error)}). "
            "Choose a text encoder, such as one of the BERT family."
        ) from error


def by_length(lengths: Sequence[int], device: str) -> Iterator[Ints]:
    """Indices in batches of about the same length, so that little of a batch is padding."""
    order, start = np.argsort(lengths, kind="stable")[::-1], 0
    while start < len(order):
        size = max(1, BATCH_TOKENS[device] // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def padded(tokenizer: Any, encoded: Any, rows: Ints, device: str) -> dict[str, Any]:
    """The given rows of a tokenizer's output as tensors."""
    chosen = {name: [column[row] for row in rows] for name, column in encoded.items()}
    return dict(tokenizer.pad(chosen, padding_side="right", return_tensors="pt").to(device))
