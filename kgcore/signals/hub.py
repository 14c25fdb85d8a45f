"""Where an encoder's files are: in a folder, in the Hugging Face cache, or still on the Hub."""

import json
import time
from collections.abc import Callable
from pathlib import Path

lazy from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from kgcore.files import user_path
from kgcore.signals.signal import Unavailable

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
VOCABULARY_FILES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("spiece.model", "spm.model", "sentencepiece.bpe.model", "tokenizer.model"),
)
# Seconds before each further attempt.
PAUSES = (0.5, 1.0)
# An attempt that takes longer to fail has waited for a timeout, or been retried by the Hub's client already.
QUICK_FAILURE = 3.0
LONGEST_WAIT = 3600


class Unreachable(Unavailable):
    """The encoder may well exist, but cannot be fetched just now."""


def cannot_load(name: str, why: str, kind: type[Unavailable] = Unavailable) -> Unavailable:
    return kind(f"The encoder {name} could not be loaded: {why}")


def located(name: str) -> str:
    """A folder by its full path, so that it is found from anywhere. Any other name stays as it is."""
    return str(user_path(name).resolve()) if name and user_path(name).is_dir() else name


def cached_folder(name: str, revision: str | None) -> Path | None:
    """That of a download which has at least begun."""
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError:
        return None
    return Path(config).parent if isinstance(config, str) else None


def _has_weights(folder: Path, file: str) -> bool:
    """In that one file, or in all the shards that its index lists."""
    try:
        shards = set(json.loads((folder / f"{file}.index.json").read_bytes())["weight_map"].values())
    except OSError, ValueError, KeyError:
        shards = {file}
    return all((folder / shard).exists() for shard in shards)


def local_folder(name: str, revision: str | None) -> Path | None:
    """The user's own folder, or the cache's if the download is whole."""
    if name and user_path(name).is_dir():
        return user_path(name)
    folder = cached_folder(name, revision)
    if folder is None or not any((folder / file).exists() for file in VOCABULARY_FILES):
        return None
    return folder if any(_has_weights(folder, file) for file in WEIGHT_FILES) else None


def retried[Result](attempt: Callable[[], Result]) -> Result:
    """Again after each pause, for as long as it is quick to be `Unreachable`."""
    for pause in PAUSES:
        started = time.monotonic()
        try:
            return attempt()
        except Unreachable:
            if time.monotonic() - started > QUICK_FAILURE:
                raise
        time.sleep(pause)
    return attempt()


def check_on_hub(name: str, revision: str | None) -> None:
    """One request tells whether a download can start. Left to itself, the Hub's client tries for most of a minute."""
    # The client's sockets overflow on the huge timeouts that people set to mean "never". Its downloads read this too.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        url = hf_hub_url(name, "config.json", revision=revision)
    except errors.HFValidationError:
        raise cannot_load(name, "there is no such folder. Check the path.") from None

    def ask() -> None:
        try:
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except errors.GatedRepoError:
            fix = "Accept its terms on its Hugging Face page, then run: hf auth login"
            raise cannot_load(name, f"it is gated. {fix}") from None
        except errors.RepositoryNotFoundError:
            fix = "Check its name, or if it is private, run: hf auth login"
            raise cannot_load(name, f"no folder here and no model on Hugging Face is called that. {fix}") from None
        except errors.RevisionNotFoundError, errors.EntryNotFoundError:
            fix = "Name another, or give a folder that holds it."
            raise cannot_load(name, f"Hugging Face has no transformers model of that name and version. {fix}") from None
        except Exception as error:  # the Hub's client changes its HTTP library between releases
            fix = "Check the network, set HF_ENDPOINT to a mirror, or give a folder that holds it."
            raise cannot_load(
                name, f"Hugging Face gave no usable answer ({gist(error)}). {fix}", Unreachable
            ) from error

    if constants.is_offline_mode():
        raise cannot_load(name, "it is not downloaded, and HF_HUB_OFFLINE is set. Unset that.", Unreachable)
    retried(ask)


def gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:160].rstrip(".") or type(error).__name__
