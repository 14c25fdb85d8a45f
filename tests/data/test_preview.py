import pytest
from orchard import edges, nodes, workbook

from kgcore.data.options import TableMapping
from kgcore.data.preview import open_table, preview, suggest

ENDS = {"head": "1", "tail": "2"}


@pytest.fixture
def shown(write):
    def shown(text, role="triples", facts=(), name="t.csv"):
        mapping = TableMapping(file=str(write(name, text)), role=role)
        return preview(open_table(mapping), mapping, facts)

    return shown


@pytest.mark.parametrize(
    ("text", "role", "first", "chosen"),
    [
        ("a,r,b\nb,r,c\n", "triples", ["a", "r", "b"], {"head": "1", "relation": "2", "tail": "3"}),
        ("to,rel,from,n\na,r,b\n", "triples", ["a", "r", "b", ""], {"head": "from", "relation": "rel", "tail": "to"}),
        ("g,d,p\na,b,1\nc,b,2\na,h,3\n", "triples", ["a", "b", "1"], {"head": "g", "relation": "d", "tail": "p"}),
        ("zinc,gout\niron,flu\ntin,flu\n", "links", ["zinc", "gout"], ENDS),
        ("drug,gene\nD1,G1\nD2,G1\n", "links", ["D1", "G1"], {"head": "drug", "tail": "gene"}),
        ("drug name,gene\nzinc,A\n", "links", ["zinc", "A"], {"head": "drug name", "tail": "gene"}),
        ("# Release 3\n# gene,ill,score\n#\n1,1,0.9\n", "links", ["1", "1", "0.9"], {"head": "gene", "tail": "ill"}),
    ],
)
def test_a_table_shows_its_first_row_of_data_and_its_columns(text, role, first, chosen, shown):
    found = shown(text, role)
    assert (found.rows[0], found.chosen) == (first, chosen)


def test_a_contradicted_reading_is_replaced_and_said(shown):
    found = shown(edges("", "{h},{t},{r}"))
    assert found.chosen == {"head": "1", "relation": "3", "tail": "2"}
    assert found.doubt.startswith("Column 2 was taken for the relation")


def test_a_table_of_text_finds_its_header_and_its_id_by_joining_the_facts(shown):
    facts = [shown(edges("", "x{H},{r},x{T}"))]
    found = shown(nodes("Plant,Tag,About", "{e},x{E},it is {e}"), "entities", facts, "n.csv")
    assert (found.header, found.chosen) == (True, {"id": "Tag", "name": "Plant", "description": "About"})


def test_each_file_and_sheet_gets_a_role_whatever_it_is_called(write):
    paths = [
        write("final (2).csv", edges("", "x{H},x{T}")),
        write("nodes.csv", nodes("", "x{E},{e}")),
        write("book.xlsx", workbook(A=edges("", "x{H},{r},x{T}"), B=nodes("Tag,Plant,About", "x{E},{e}s,it is {e}"))),
        write("notes.pdf", "%PDF-"),
    ]
    assert {each.name: each.role for each in suggest(paths)} == {
        "final (2).csv": "links",
        "nodes.csv": "entities",
        'book.xlsx, sheet "A"': "triples",
        'book.xlsx, sheet "B"': "entities",
        "notes.pdf": None,
    }
