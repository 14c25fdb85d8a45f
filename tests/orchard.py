"""One small graph, which the tests write out in many layouts."""

import io

import openpyxl

TYPES = dict.fromkeys(["apple", "pear", "plum", "quince"], "tree") | dict.fromkeys(["slope", "bank", "yard"], "plot")
FACTS = [
    ("apple", "grows_on", "slope"),
    ("pear", "grows_on", "slope"),
    ("plum", "grows_on", "bank"),
    ("quince", "grows_on", "yard"),
    ("apple", "shades", "pear"),
    ("pear", "shades", "plum"),
    ("apple", "shades", "quince"),
]
NUMBERS = {name: number for number, name in enumerate(TYPES)}
RELATIONS = {"grows_on": 0, "shades": 1}
SENTENCES = sorted((head, relation.replace("_", " "), tail) for head, relation, tail in FACTS)


def edges(header, row):
    """A line for each fact. `row` may use h, r, t, their numbers H, R, T, the ends' types ht, tt, and the row i."""
    lines = [
        row.format(h=h, r=r, t=t, H=NUMBERS[h], R=RELATIONS[r], T=NUMBERS[t], ht=TYPES[h], tt=TYPES[t], i=i)
        for i, (h, r, t) in enumerate(FACTS)
    ]
    return "\n".join(filter(None, [header, *lines])) + "\n"


def nodes(header, row):
    """A line for each entity. `row` may use its name e, number E, another number X, and its type."""
    lines = [row.format(e=e, E=number, X=(number + 2) % 7, type=TYPES[e]) for e, number in NUMBERS.items()]
    return "\n".join(filter(None, [header, *lines])) + "\n"


def workbook(**sheets):
    """The bytes of an xlsx file, from each sheet's comma-separated text."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for line in text.splitlines():
            sheet.append(line.split(","))
    book.save(saved)
    return saved.getvalue()


def sentences(graph):
    names, relations = graph.entities.names, graph.relations.names
    facts = [fact for split in (graph.train, graph.valid, graph.test) for fact in split]
    return sorted((names[h].lower(), relations[r].lower(), names[t].lower()) for h, r, t in facts)
