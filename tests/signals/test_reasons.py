from dataclasses import replace

import numpy as np
import pytest
from small import graph_of

from kgcore.data.graph import Labels
from kgcore.display.sketches import reasons_drawing
from kgcore.signals.evidence import wording
from kgcore.signals.evidence.adjacency import TEXT_LINKS, build_adjacency
from kgcore.signals.evidence.reasons import list_together, shared_neighbours, without_repeats
from kgcore.signals.explanation import Edge, Reason

NO_MENTIONS = np.empty((0, 3), np.int32)
ABOUT = "An island state that lies far to the south of the Mainland Towns, across a strait."
LABELS = Labels(list("abcd"), ["Port Island", "island", "mainland town", "Islander"], [ABOUT, "", "", ""], [""] * 4)


@pytest.mark.parametrize(
    ("edge", "text", "marked"),
    [
        (Edge(0, TEXT_LINKS[0], 1), "Port Island's description begins “An island state that…”", ["island"]),
        (
            Edge(0, TEXT_LINKS[1], 2),
            "Port Island's description says “…the south of the Mainland Towns, across a…”",
            ["Mainland Towns"],
        ),
        (Edge(0, TEXT_LINKS[2], 1), "“Port Island” has island in its name", ["Island"]),
        (Edge(1, TEXT_LINKS[3], 3), "island and Islander have names that start alike", []),
        (Edge(0, "is a", 1, 0), "Port Island → is a → island", []),
    ],
)
def test_a_link_is_said_with_its_words_marked(edge, text, marked):
    said = wording.Phrase("Since ") + wording.link(LABELS, edge)
    assert said.text == f"Since {text}"
    assert [said.text[start:stop] for start, stop in said.marks] == marked


def test_a_rate_with_an_exception_is_not_100_percent():
    assert [wording.percent(*counts) for counts in [(1051, 2451), (999, 1000), (4, 4)]] == ["43%", "99%", "100%"]


def test_shared_neighbours_are_listed_together_rarest_first():
    # Gene 0 has the signs 5, 6 and 7. Of the diseases 1 to 4, all show 5, two show 6, and disease 1 alone shows 7.
    graph = graph_of(
        [(0, 0, 5), (0, 0, 6), (0, 0, 7), *((d, 1, 5) for d in (1, 2, 3, 4)), (1, 1, 6), (2, 1, 6), (1, 1, 7)]
    )
    adjacency = build_adjacency(graph, NO_MENTIONS)

    def told(disease):
        shared = shared_neighbours(graph, adjacency, 0, [0, graph.inverse(1)], disease)
        return list_together(graph, 0, disease, shared, 1).text

    assert told(1) == (
        "e0 and e1 share 3 neighbours (r0, r1). "
        "Rarest first, with how many have each: e7 (1 of 4), e6 (2 of 4), e5 (4 of 4)."
    )
    assert told(4) == "e0 and e4 share the neighbour e5 (r0, r1). 4 of 4 have it."


def test_a_chain_of_two_facts_stays_a_chain():
    graph = graph_of([(0, 0, 1), (1, 1, 2)])
    assert shared_neighbours(graph, build_adjacency(graph, NO_MENTIONS), 0, [0, 1], 2) == []


FACT = Reason("path", "a fact", (Edge(0, "part of", 1, 0),))
MIRRORED = Reason("path", "its mirror image", (Edge(1, "has part", 0, 1),))
MENTION = Reason("path", "a mention", (Edge(0, TEXT_LINKS[0], 1),))


def test_a_mirrored_path_is_a_repeat_and_a_mention_is_not():
    assert without_repeats([FACT, MIRRORED, MENTION, replace(MENTION, kind="analogy")]) == [FACT, MENTION]


def test_the_drawing_keeps_a_fact_beside_a_text_link_of_the_same_pair():
    lines = reasons_drawing(graph_of([(0, 0, 1)]), 0, 1, [MENTION, FACT, FACT])["edges"]
    assert [(line["kind"], line["bend"]) for line in lines] == [("fact", 0), ("suggested", 1)]


def test_the_demos_reasons_are_distinct_persuasive_and_drawn_whole(demo):
    model, marked = demo.model(), 0
    for entity, relation, answer in demo.graph.directed(demo.graph.valid[:20]).tolist():
        scored = model.score_query(entity, relation, "valid", answer)
        for candidate in model.predict(scored, model.tuned).order(3).tolist():
            found = model.reranker.explain(scored, candidate)["evidence"].reasons
            assert len({frozenset(reason.edges) for reason in found}) == len(found)
            assert all(reason.hits / reason.total >= 0.02 for reason in found if reason.total)
            assert not any(label in reason.text for reason in found for label in TEXT_LINKS)
            drawing = reasons_drawing(demo.graph, entity, candidate, found)
            cited = {(edge.head, edge.label, edge.tail) for reason in found for edge in reason.edges}
            drawn = {(line["from"], line["label"], line["to"]) for line in drawing["edges"]}
            assert drawn == {link for link in cited if link[0] != link[2]}
            assert len({(node["x"], node["y"]) for node in drawing["nodes"].values()}) == len(drawing["nodes"])
            marked += sum(len(reason.marks) for reason in found)
    assert marked > 20
