"""Names and descriptions that come in several languages, as RDF's and KGTK's do, and the choice among them."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from kgcore.data.parts import Attributes
from kgcore.data.readers.grid import tidy
from kgcore.data.wording import counted, quoted

Kind = Literal["name", "description", "synonym"]
DEFAULT_LANGUAGE = "en"


class Caption(NamedTuple):
    """`language` is a tag or empty. Within one language, the lower `rank` wins."""

    kind: Kind
    language: str
    rank: int
    text: str


class Captions:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        self._by_id: dict[str, list[Caption]] = defaultdict(list)

    def add(self, id_: str, kind: Kind, text: str, language: str | None, rank: int = 0) -> None:
        if text := tidy(text):
            self._by_id[id_].append(Caption(kind, (language or "").lower(), rank, text))

    def choose(self, language: str | None, notes: list[str]) -> dict[str, Attributes]:
        """In `language`, else without a tag, else in English, else in the commonest. Other names become synonyms."""
        wanted = language or DEFAULT_LANGUAGE
        counts = Counter(caption.language for captions in self._by_id.values() for caption in captions)

        def distance(tag: str) -> tuple[bool, ...]:
            return _base(tag) != _base(wanted), tag != "", _base(tag) != DEFAULT_LANGUAGE, tag != wanted

        order = sorted(counts, key=lambda tag: (distance(tag), -counts[tag], tag))
        place = {tag: index for index, tag in enumerate(order)}
        chosen, foreign = {}, 0
        for id_, captions in self._by_id.items():
            captions.sort(key=lambda caption: (place[caption.language], caption.rank, caption.text))
            name = next((caption for caption in captions if caption.kind == "name"), None)
            description = next((caption.text for caption in captions if caption.kind == "description"), "")
            others = dict.fromkeys(caption.text for caption in captions if caption.kind != "description")
            text = name.text if name else ""
            chosen[id_] = Attributes(text, description, synonyms=tuple(other for other in others if other != text))
            foreign += name is not None and _base(name.language) not in ("", _base(wanted))
        tags = [tag for tag, _ in counts.most_common() if tag]
        if len(set(map(_base, tags))) > 1 or (language and foreign):
            missing = f", and {counted(foreign, 'name')} in another for want of it" if foreign else ""
            notes.append(
                f'{self.origin} has text in {quoted(tags, 6)}. Took "{wanted}"{missing}. '
                "To prefer another, pass --language."
            )
        return chosen


def _base(tag: str) -> str:
    return tag.partition("-")[0]
