"""Pretrained transformers: finding them, and feeding them texts in batches of like length."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kgcore.data.graph import Graph, Ints
from kgcore.data.languages import is_multilingual
from kgcore.signals.signal import Unavailable

CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# What stands in for each where the text is not English. They have twice the layers.
MULTILINGUAL = {
    CROSS_ENCODER: "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    SENTENCE_ENCODER: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
REVISIONS = {
    MULTILINGUAL[CROSS_ENCODER]: "1427fd652930e4ba29e8149678df786c240d8825",
    MULTILINGUAL[SENTENCE_ENCODER]: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    CROSS_ENCODER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    SENTENCE_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
VOCABULARY_FILES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("spiece.model", "spm.model", "sentencepiece.bpe.model", "tokenizer.model"),
)
# Without its files, transformers makes a tokenizer of the special tokens and at most a word separator.
FEWEST_WORDS = 2
BATCH_TOKENS = {"cpu": 2048, "mps": 8192, "cuda": 65536}
# Of the default encoders.
OPERATIONS_A_TOKEN = 2.6e7
CHARACTERS_A_TOKEN = 4.5


def encoder_for(graph: Graph, english: str) -> str:
    """One of the default encoders or, if the graph's text calls for it, its multilingual counterpart."""
    return MULTILINGUAL[english] if is_multilingual(graph) else english


def operations_a_token(encoder: str) -> float:
    return OPERATIONS_A_TOKEN * (2 if encoder in MULTILINGUAL.values() else 1)


def description_tokens(graph: Graph) -> float:
    """Roughly, of an entity's description."""
    sample = graph.entities.descriptions[:: 1 + len(graph.entities) // 1000]
    return float(np.mean([len(text) for text in sample])) / CHARACTERS_A_TOKEN


def is_downloaded(name: str, revision: str | None) -> bool:
    """Whether loading needs no network. It does not wait for transformers to import."""
    from huggingface_hub import try_to_load_from_cache

    def is_cached(file: str) -> bool:
        return isinstance(try_to_load_from_cache(name, file, revision=revision), str)

    if Path(name).is_dir():
        return True
    try:
        return all(any(map(is_cached, files)) for files in (["config.json"], WEIGHT_FILES, VOCABULARY_FILES))
    except ValueError:
        return False


def revision_of(name: str) -> str:
    """The commit that a downloaded encoder was taken at, or "" for a folder."""
    from huggingface_hub import try_to_load_from_cache

    found = None if Path(name).is_dir() else try_to_load_from_cache(name, "config.json", revision=REVISIONS.get(name))
    return Path(found).parent.name if isinstance(found, str) else ""


def load_pretrained(kind: str, name: str, revision: str | None = None, **options: Any) -> tuple[Any, Any]:
    """The tokenizer and the fp32 model, as the transformers class `kind`. A model's own code is never run."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    revision = revision or REVISIONS.get(name)
    where = {"revision": revision, "trust_remote_code": False, "local_files_only": is_downloaded(name, revision)}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
        model = getattr(transformers, kind).from_pretrained(name, dtype=torch.float32, **where, **options)
    except Exception as error:  # the Hub client, its HTTP library and transformers share no narrower class
        raise Unavailable(
            f"The encoder {name} could not be loaded ({str(error).partition(chr(10))[0][:160]}). "
            "Check its name and the network, or give a folder that holds it."
        ) from error
    if len(tokenizer.get_vocab().keys() - tokenizer.all_special_tokens) < FEWEST_WORDS:
        raise Unavailable(
            f"The encoder {name} lacks its tokenizer files, so it would read every word as unknown. Connect to the "
            "network to complete its download, or put tokenizer.json beside its weights."
        )
    return tokenizer, model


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
