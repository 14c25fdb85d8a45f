import ast
import re
import shutil
from pathlib import Path

import pytest
from browsing import button, choose, idle, order, slide, type_into
from orchard import edges, nodes, workbook
from playwright.sync_api import expect

from kgcore.analysis import reports
from kgcore.data.load import load
from kgcore.workspace.workspace import Workspace
from pages.sections.data.messages import in_page_words

DESCRIBED = nodes("Tag,Plant,About", "x{E},{e},the old {e} of the orchard")


@pytest.fixture
def page(app, visit, home):
    """The Data page. The workspaces that a test builds are gone for the next."""
    before = set(home.iterdir())
    yield (page := visit(f"{app}/data"))
    assert not page.locator("[data-testid=stException]").all_inner_texts()
    page.goto("about:blank")
    for folder in set(home.glob("[!.]*")) - before:
        shutil.rmtree(folder)


def upload(page, **files):
    idle(page)
    encoded = {name: content if isinstance(content, bytes) else content.encode() for name, content in files.items()}
    payloads = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in encoded.items()
    ]
    page.locator("input[type=file]").set_input_files(payloads)
    expect(page.get_by_role("heading").filter(has_text=list(files)[-1]).first).to_be_attached()
    idle(page)


def sentences(page):
    return page.locator(".st-key-sentences")


def build_and_open(page):
    """With no signal and the quick map."""
    page.get_by_test_id("stMultiSelect").filter(visible=True).get_by_role("button", name="Clear all").click()
    page.keyboard.press("Escape")
    choose(page, "Map", "PCA")
    button(page, "Start the build").click()
    expect(page.get_by_text('Building "')).to_be_in_viewport()
    button(page, "Open it").click(timeout=200_000)


def expect_a_described_prediction(page):
    page.locator(".after .row").first.click()
    expect(page.get_by_text(re.compile(r"the old \w+ of the orchard")).first).to_be_attached()


def test_from_one_workbook_with_two_sheets_to_a_prediction_with_descriptions(page, home):
    upload(page, **{"survey.xlsx": workbook(Plants=DESCRIBED, Seen=edges("from,type,to", "x{H},{r},x{T}"))})
    expect(sentences(page)).to_contain_text("apple grows on slope. (apple: the old apple of the orchard)")
    build_and_open(page)
    expect_a_described_prediction(page)
    repeated = load(home / "survey" / "source" / "mapping.json")
    assert repeated.fingerprint == Workspace(home / "survey").graph.fingerprint


def test_from_two_oddly_named_files_to_a_prediction_with_no_choice_lost(page):
    upload(page, **{"final (2).csv": edges("", "x{T},seen {i},{r},x{H}")})
    expect(page.get_by_text("Choose a column for: Head, Relation, Tail.")).to_be_attached()
    for box, column in (("Head column", "4"), ("Relation column", "3"), ("Tail column", "1")):
        choose(page, box, column)
    choose(page, "Target relation", "shades")
    type_into(page, "Workspace name", "orchard")
    page.get_by_text("Names, types and filters").click()
    choose(page, "Keep rows where", "2")
    choose(page, "Test", "!=")
    page.get_by_role("textbox", name="Value").first.fill("seen 6")
    page.keyboard.press("Enter")
    expect(page.get_by_text("6 of 7 rows pass")).to_be_attached()

    upload(page, **{"Kopie von liste.txt": DESCRIBED.replace("pear,", "päron,").encode("cp1252")})
    expect(page.get_by_role("alert")).to_contain_text("line 3: not UTF-8 text")
    expect(page.get_by_role("alert")).to_contain_text("set Encoding to cp1252")
    button(page, "Preview as cp1252").click()
    expect(sentences(page)).to_contain_text("päron grows on slope.")

    page.get_by_role("link", name="Learn", exact=True).click()
    expect(sentences(page)).not_to_be_attached()
    idle(page)
    page.get_by_role("link", name="Data", exact=True).click()
    expect(sentences(page)).to_contain_text("päron grows on slope.")
    expect(page.get_by_text("6 of 7 rows pass")).to_be_attached()
    expect(page.get_by_role("combobox", name="Target relation")).to_have_value("shades")
    expect(page.get_by_label("Workspace name")).to_have_value("orchard")
    build_and_open(page)
    expect_a_described_prediction(page)


def test_a_link_table_keeps_its_first_row_beside_a_table_of_nodes(page):
    upload(page, **{"near.csv": "x0,x4\nx1,x5\nx2,x5\n", "nodes.csv": nodes("id,name,type", "x{E},{e},{type}")})
    expect(sentences(page)).to_contain_text("apple near slope.")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("5")
    button(page, "Start over").click()
    expect(page.get_by_text("near.csv")).to_have_count(0)


def test_a_file_that_is_edited_after_its_audit_is_built_as_it_now_stands(page, home, tmp_path):
    def write(facts):
        (tmp_path / "edited.tsv").write_text("".join(f"e{i}\tnext\te{i + 1}\n" for i in range(facts)))

    write(4)
    page.get_by_text("A path", exact=True).click()
    idle(page)
    page.get_by_role("textbox", name="A file, folder").fill(str(tmp_path / "edited.tsv"))
    page.keyboard.press("Enter")
    entities = page.get_by_test_id("stMetricValue").first
    expect(entities).to_have_text("5")
    write(6)
    button(page, "Read it again").click()
    expect(entities).to_have_text("7")
    idle(page)
    write(8)
    button(page, "Start the build").click()
    button(page, "Cancel").click()
    expect(button(page, "Resume")).to_be_visible()
    assert len(Workspace(home / "edited").graph.entities) == 9


def test_from_an_uploaded_csv_to_a_reranked_prediction_with_text_kept_as_text(page, graph):
    trick = "<img src=x> **b** $x$ [a](http://localhost/x)"
    facts = reports.facts(graph, graph.train[:1500])[["head id", "relation id", "tail id"]] + trick
    table = facts.set_axis(["Subject", "Predicate", "Object"], axis=1)
    upload(page, **{"my facts.csv": table.to_csv(sep=";", index=False)})
    expect(sentences(page)).to_contain_text(trick)
    choose(page, "Map", "PCA")
    button(page, "Start the build").click()
    expect(button(page, "Cancel")).to_be_attached()
    page.reload()
    expect(page.get_by_text("The build is finished.")).to_be_visible(timeout=200_000)
    page.locator(".st-key-open-my-facts button").click()
    expect(page.locator(".after .row").first).to_contain_text(trick)
    before = order(page)
    slide(page, "gamma", 1)
    assert order(page) != before
    page.locator(".after .row").first.click()
    for link, text in (
        ("Predict", "Its neighbourhood"),
        ("Tune", "Helped most"),
        ("Prototypes", "Most like the"),
        ("Discover", "Searched the"),
    ):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.get_by_text(text)).to_be_attached()
        idle(page)
        assert page.locator("[data-testid=stMain]").locator("img, .katex, a[href$='/x']").count() == 0


def test_the_page_has_words_for_every_option_that_a_reader_names():
    def messages(node):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
        elif isinstance(node, ast.Constant):
            yield str(node.value)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield from (text for child in ast.iter_child_nodes(node) for text in messages(child))

    readers = (Path(__file__).parents[2] / "kgcore" / "data" / "readers").glob("*.py")
    said = [text for path in readers for text in messages(ast.parse(path.read_text("utf-8")))]
    assert any("--columns" in text for text in said)
    assert [text for text in map(in_page_words, said) if re.search("--[a-z]|mapping file", text)] == []
