"""What must be said of a model whose scores or signals came from elsewhere."""

from kgcore.data.wording import quoted
from kgcore.signals.stored import StoredSettings, is_stored
from kgcore.storage.manifest import ModelEntry, SignalEntry

UNCOVERED = (
    "This model's scores were computed elsewhere, and do not cover this query. Ask another query or another model, "
    "or bring scores for it."
)


def stored_settings(signals: dict[str, SignalEntry]) -> dict[str, StoredSettings]:
    return {
        name: StoredSettings.model_validate(signal.settings)
        for name, signal in signals.items()
        if is_stored(signal.settings)
    }


def unchanging(entry: ModelEntry) -> str:
    """Which parts of a model are another model's scores, and so stay as they are whatever facts come or go."""
    names = [name for name, own in stored_settings(entry.signals).items() if own.values_from == "scores"]
    parts = ["base scores"] * (entry.scores is not None) + [f"scores of {quoted(names)}"] * bool(names)
    if not parts:
        return ""
    return f"The {' and the '.join(parts)} are as they were brought, and know of no other facts or entities."


def caveats(entry: ModelEntry, facts_changed: bool) -> list[str]:
    found = [*entry.warnings, *(text for own in stored_settings(entry.signals).values() for text in own.warnings)]
    if facts_changed and (parts := unchanging(entry)):
        found.append(f"The facts have changed. {parts}")
    for name, own in stored_settings(entry.final.signals if entry.final else {}).items():
        if own.outdated and own.values_from == "function":
            found.append(
                f'The values of the signal "{name}" are from before the facts last changed, since its function was '
                "not at hand. Where it is installed or passed to kgcore.open, they are computed afresh."
            )
    return found
