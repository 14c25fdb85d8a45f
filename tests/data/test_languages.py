from dataclasses import replace

import pandas as pd
import pytest
from small import graph_of

from kgcore.data.graph import Labels
from kgcore.data.languages import WORD
from kgcore.data.load import load
from kgcore.signals.evidence.mentions import FIRST, find_mentions
from kgcore.signals.registry import SIGNALS


def test_words_keep_their_vowel_signs_and_unspaced_letters_stand_alone():
    assert WORD.findall("दिल्ली भारत, a_b 5G手机") == ["दिल्ली", "भारत", "a", "b", "5G", "手", "机"]


@pytest.mark.parametrize(
    ("names", "description"),
    [(["武汉", "湖北", "湖南"], "位于湖北省的城市"), (["पटना", "बिहार", "बहार"], "बिहार राज्य का नगर")],
)
def test_a_name_is_found_in_a_description_of_any_script(names, description):
    entities = Labels(list("abc"), names, [description, "", ""], [""] * 3)
    assert find_mentions(replace(graph_of([(0, 0, 2)]), entities=entities)).tolist() == [[0, FIRST, 1]]


@pytest.mark.parametrize(
    ("name", "description", "multilingual"),
    [
        ("São Tomé", "An island in the Gulf of Guinea, named by Pêro de Escobar", False),
        ("De La Soul", "American hip hop trio", False),
        ("Åre", "", False),
        ("Köln", "Stadt am Rhein und Sitz eines Erzbistums", True),
        ("Lyon", "ville de France", True),
        ("Казань", "", True),
        ("Wuhan", "位于湖北省的城市", True),
    ],
)
def test_the_text_decides_on_the_encoders_and_a_note_says_so(name, description, multilingual):
    entities = pd.DataFrame({"id": ["a"], "name": [name], "description": [description]})
    graph = load({"triples": pd.DataFrame([("a", "r", "b")]), "entities": entities})
    assert any("multilingual encoders" in note for note in graph.notes) == multilingual
    for signal in ("evidence", "text"):
        for recipe in ("fast", "best"):
            assert ("L12" in SIGNALS[signal].recipe(graph, recipe).encoder) == multilingual
