"""Reading a source's inputs in their order: the facts, the numberings that they use, then the text that joins them."""

from collections import Counter
from dataclasses import dataclass, field, replace

from kgcore.data.options import FACT_ROLES, TEXT_ROLES, TRAINING_ROLES, ImportOptions, Role
from kgcore.data.parts import ENDS, MIDDLE, Attributes, Contents, Parts, fill
from kgcore.data.readers.checks import check_held_out, check_one_type
from kgcore.data.readers.columns import FactIds
from kgcore.data.readers.decoding import WrongEncoding
from kgcore.data.readers.facts import open_facts, read_facts
from kgcore.data.readers.files import File
from kgcore.data.readers.inputs import Input, locate
from kgcore.data.readers.layouts import FILE_LAYOUTS
from kgcore.data.readers.numbering import Numbering, read_numbering
from kgcore.data.readers.texts import note_unjoined, read_texts
from kgcore.data.wording import counted, quoted
from kgcore.errors import UserError
from kgcore.progress import Progress, Step
lazy from kgcore.data.readers.obo import read_obo
lazy from kgcore.data.readers.rdf import read_rdf

# In the order of reading. Denied facts belong to no split.
SPLIT_OF: dict[Role, str] = {"triples": "train", "train": "train", "links": "train", "valid": "valid", "test": "test"}
NUMBERED: dict[Role, tuple[slice, str]] = {
    "entity_numbers": (ENDS, "entity2id.txt"),
    "relation_numbers": (MIDDLE, "relation2id.txt"),
}


def gather(source: object, options: ImportOptions, progress: Progress, whole: bool = True) -> Parts:
    """A source that is not the `whole` graph may hold text alone."""
    notes: list[str] = []
    name, inputs = locate(source, options, notes)
    if whole and not any(each.mapping.role in TRAINING_ROLES for each in inputs):
        raise UserError("There are no facts to load. Give a table of triples, of training facts or of links.")
    return _Gathering(Parts(name, notes=notes), inputs, options, progress, whole).run()


@dataclass
class _Gathering:
    parts: Parts
    inputs: list[Input]
    options: ImportOptions
    progress: Progress
    whole: bool
    by_index: bool = False
    scopes: Counter[str] = field(default_factory=Counter)

    def run(self) -> Parts:
        order = [*SPLIT_OF, "denied"]
        of_facts = sorted(self._in_roles(*FACT_ROLES), key=lambda each: order.index(each.mapping.role))
        read = {each: self._read_facts(each) for each in of_facts}
        for role in NUMBERED:
            self._translate(read, role)
        self._add_facts(read)
        # A table of text wins over what stands beside the facts, and among such tables the earlier layout wins.
        rank = {layout.names: index for index, layout in enumerate(FILE_LAYOUTS)}
        for each in sorted(self._in_roles(*TEXT_ROLES), key=lambda each: rank.get(each.layout.names, 0)):
            self._add_text(each)
        self._add_text_beside(read)
        return self.parts

    def _in_roles(self, *roles: Role) -> list[Input]:
        return [each for each in self.inputs if each.mapping.role in roles]

    def _read_facts(self, given: Input) -> Contents:
        self.progress(Step(f"Reading {given.name}"))
        mapping = given.mapping
        contents = self._read_statements(given)
        if contents is None:
            if mapping.role == "links" and not mapping.relation.strip():
                raise UserError(f"{given.name} is a link table, so its relation needs a name.")
            table = open_facts(given.grid(self.parts.notes), mapping, self.parts.notes)
            self.by_index |= table.by_index
            contents = read_facts(table, self.options, self.parts.notes)
        elif mapping.role == "denied":
            contents = replace(contents, denied=contents.facts)
        if mapping.role == "links" and not len(contents.facts.codes):
            raise UserError(f'{given.name} gives no "{mapping.relation}" facts. Check its head, tail and filters.')
        return contents

    def _read_statements(self, given: Input) -> Contents | None:
        """What an RDF or OBO file holds. None for a table."""
        file, encoding = given.content, given.mapping.encoding
        if isinstance(file, File) and given.reader == "obo":
            return read_obo(file, encoding, self.parts.notes)
        if isinstance(file, File) and given.reader == "rdf":
            self.scopes[file.stem] += 1
            scope = file.stem if self.scopes[file.stem] == 1 else f"{file.stem}~{self.scopes[file.stem]}"
            return read_rdf(file, scope, self.options.model_copy(update={"encoding": encoding}), self.parts.notes)
        return None

    def _translate(self, read: dict[Input, Contents], role: Role) -> None:
        """Put ids in place of numbers, if the training facts are written in those of a numbering."""
        columns, usual_name = NUMBERED[role]
        training = [each for each in read if each.mapping.role in TRAINING_ROLES]
        numbered = next((each for each in training if each.layout.numbered), None)
        listing = next(iter(self._in_roles(role)), None)
        if listing is None:
            if numbered:
                raise UserError(f"{numbered.name} holds numbers only. Put {usual_name} beside it.")
            return
        written = [word for each in training for word in read[each].facts.ids(columns)]
        numbering = self._read_numbering(listing) if numbered or all(map(str.isdecimal, written)) else None
        if numbering is None or not (numbered or listing.layout.numbered or numbering.is_used_by(written)):
            self.parts.notes.append(f"{listing.name} was not needed: the facts give ids, not its numbers.")
            return
        for contents in read.values():
            contents.facts = numbering.translate(contents.facts, columns)
            contents.denied = numbering.translate(contents.denied, columns)
        used = {id_ for contents in read.values() for id_ in contents.facts.ids(columns)}
        if unused := len(numbering.ids) - len(used):
            self.parts.notes.append(f"{listing.name}: left out {counted(unused, 'id')} that no fact names.")

    def _read_numbering(self, listing: Input) -> Numbering:
        if isinstance(listing.content, File) and listing.reader == "delimited":
            lines = listing.content.text(listing.mapping.encoding).split("\n")
        else:
            grid = listing.grid(self.parts.notes)
            lines = ["\t".join(grid.row(index)) for index in range(len(grid))]
        return read_numbering(listing.name, lines, number_first=listing.mapping.columns.get("id") == "2")

    def _add_facts(self, read: dict[Input, Contents]) -> None:
        types: dict[str, str] = {}
        for given, contents in read.items():
            if self.options.ids_per_type is None:
                check_one_type(given.name, contents.end_types, types)
            if len(contents.denied.codes):
                self.parts.denied.append(contents.denied)
            split = SPLIT_OF.get(given.mapping.role)
            if split in ("valid", "test"):
                check_held_out(contents.facts, self.parts.ids(MIDDLE, ["train"]))
            if split:
                self.parts.add(split, contents.facts)
        if read and not any(len(facts.codes) for facts in self.parts.facts.get("train", [])):
            raise UserError(f"{next(iter(read)).name} holds no facts. Give rows of head, relation and tail.")

    def _add_text(self, given: Input) -> None:
        self.progress(Step(f"Reading {given.name}"))
        of_entities = given.mapping.role == "entities"
        ids = self.parts.ids(ENDS if of_entities else MIDDLE)
        notes = self.parts.notes
        try:
            found = self._read_text(given, ids)
        except UserError as error:
            if not given.by_look or isinstance(error, WrongEncoding):
                raise
            notes.append(f"Not used, since {error}")
            return
        fill(self.parts.entities if of_entities else self.parts.relations, found)
        note_unjoined(given.name, found.keys(), ids, notes)

    def _read_text(self, given: Input, ids: set[str]) -> dict[str, Attributes]:
        notes = self.parts.notes
        if contents := self._read_statements(given):
            if links := len(contents.facts.codes):
                notes.append(f"{given.name} gives text only: left out its {counted(links, 'link')}.")
            return contents.entities if given.mapping.role == "entities" else contents.relations
        facts = FactIds(ids, self.by_index)
        found = read_texts(given.grid(notes), given.mapping, given.layout, facts, self.options.ids_per_type, notes)
        if self.whole and any(map(any, found.values())) and ids.isdisjoint(found):
            raise UserError(
                f"{given.name}: none of its ids, such as {quoted(sorted(found)[:2])}, is among those of the facts, "
                f"such as {quoted(sorted(ids)[:2])}. Give it a column with the facts' ids, or leave it out."
            )
        return found

    def _add_text_beside(self, read: dict[Input, Contents]) -> None:
        for given, contents in read.items():
            if not (contents.entities or contents.relations):
                continue
            # Text in the test file must not reach anything that is learned.
            trusted = SPLIT_OF.get(given.mapping.role) in ("train", "valid")
            learned = set() if trusted else self.parts.ids(slice(3), ["train", "valid"])
            for known, more in ((self.parts.entities, contents.entities), (self.parts.relations, contents.relations)):
                fill(known, {id_: attributes for id_, attributes in more.items() if id_ not in learned})
