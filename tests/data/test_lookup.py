from dataclasses import replace

import pytest

from kgcore.data.graph import Labels
from kgcore.data.lookup import resolve, restrict, search
from kgcore.errors import UserError

LABELS = Labels(
    ["y1", "y2", "ny", "zh", "Yorkshire", "sh"],
    ["York", "York", "New York", "Zürich", "God's Own County", "Yorkshire"],
    ["in England", "in Maine", "", "", "", ""],
    ["town", "town", "city", "city", "county", ""],
)


@pytest.mark.parametrize(("text", "position"), [("y2", 1), (" new  YORK ", 2), ("Zu\u0308rich", 3), ("Yorkshire", 4)])
def test_an_id_wins_over_a_name(text, position):
    assert resolve(LABELS, text) == position


def test_namesakes_are_listed_and_typos_get_a_suggestion():
    with pytest.raises(UserError, match="y1: in England\n  y2: in Maine"):
        resolve(LABELS, "York")
    with pytest.raises(UserError, match='Did you mean "Zürich"'):
        resolve(LABELS, "Zurick")


def test_search_ranks_exact_then_prefix_then_word():
    weight = [1, 2, 9, 0, 3, 4]
    assert search(LABELS, "york", weight=weight) == [1, 0, 5, 4, 2]
    assert search(LABELS, "zurich") == [3]
    assert search(LABELS, "", limit=2, weight=weight) == [2, 5]


def test_types_and_names_add_up_and_unmatched_names_are_listed():
    restriction = restrict(LABELS, ["City"], "York\n\nAtlantis")
    assert restriction.allowed.tolist() == [True, True, True, True, False, False]
    assert restriction.unmatched == ("Atlantis",)
    assert restrict(LABELS).allowed.all()


@pytest.mark.parametrize(("arguments", "message"), [({"types": ["twon"]}, "town"), ({"names": ["Mu"]}, "No candidate")])
def test_a_restriction_to_nothing_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        restrict(LABELS, **arguments)


def test_a_synonym_finds_its_entity_but_yields_to_a_name():
    labels = replace(LABELS, synonyms={"ny": ("Big Apple", "Gotham"), "y1": ("Eboracum", "Zürich")})
    assert (resolve(labels, "gotham"), resolve(labels, "Zürich")) == (2, 3)
    assert (search(labels, "apple"), search(labels, "zurich"), search(labels, "eborakum")) == ([2], [3, 0], [0])
