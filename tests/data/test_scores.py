import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from orchard import workbook
from small import graph_of

from kgcore.data.readers.scores import read_scores
from kgcore.data.score_lists import ScoreLists
from kgcore.errors import UserError

GRAPH = graph_of([(0, 0, 1), (1, 1, 2), (2, 0, 3)])
HEADER = "head,relation,tail,asked,score\n"
ROWS = "e0,r0,e2,tail,0.5\ne0,r0,e3,tail,-1.25\ne1,r1,e3,head,2e1\n"
OUT = -np.inf
# The tails of (e0, r0), the heads of (r1, e3), and a query with no list.
QUERIES = np.array([[0, 0], [3, 3], [3, 1]])
EXPECTED = [[OUT, OUT, 0.5, -1.25], [OUT, 20, OUT, OUT], [0, 0, 0, 0]]


def read(tmp_path, content, name="scores.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_scores(tmp_path / name, GRAPH).dense(GRAPH, QUERIES).tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv", HEADER + ROWS),
        ("s.tsv.gz", gzip.compress((HEADER + ROWS).replace(",", "\t").encode(), mtime=0)),
        ("s.csv", "Run of 3 May\n\n" + (HEADER + ROWS).replace(",", ";").replace(".", ",").replace("-", "−")),
        ("s.csv", "Subject,Predicate,Object,Asked,Score\n" + ROWS.replace("tail", " Tail").replace("e0", "e0\xa0")),
        ("s.csv", HEADER + ROWS + HEADER + "e0,r0,e2,tail,0.500001\ne0,r0,e1,tail,-inf\n"),
        ("s.csv", "head,head id,relation,tail,asked,score\n" + "".join(f"x,{row}\n" for row in ROWS.split())),
        ("s.xlsx", workbook(scores=HEADER + ROWS)),
    ],
)
def test_a_table_in_any_form(tmp_path, name, content):
    assert read(tmp_path, content, name) == EXPECTED


def test_typed_tables(tmp_path):
    (tmp_path / "s.csv").write_text(HEADER + ROWS)
    frame = pd.read_csv(tmp_path / "s.csv").iloc[::-1, ::-1]
    assert read_scores(frame, GRAPH).dense(GRAPH, QUERIES).tolist() == EXPECTED
    assert read(tmp_path, frame.to_parquet(), "s.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("head,relation,tail,score\ne0,r0,e1,1\n", 'no column "asked"'),
        (HEADER, "holds no scores"),
        ("", "holds no scores"),
        (HEADER + ROWS + "\ne0,r0,e9,tail,1\n", 'line 6: No entity is named "e9"'),
        (HEADER + "e0,r7,e1,tail,1\n", "line 2: No relation"),
        (HEADER + "e0,r0,,tail,1\n", 'line 2: "tail" is empty'),
        (HEADER + "e0,r0,e1,both,1\n", 'line 2: "asked" is "both"'),
        (HEADER + ROWS + "e0,r0,e1,tail,nan\n", "line 5: the score is missing"),
        (HEADER + "e0,r0,e1,tail,1e99\n", "line 2: the score is missing, infinite"),
        (HEADER + "e0,r0,e1,tail,0,5\n", "line 2 has more values"),
        (HEADER + 'e0,r0,e1,tail,987\ne0,r0,e2,tail,"1,234"\n', "line 3: the comma"),
        (HEADER + ROWS + "e0,r0,e2,tail,0.7\n", "line 5 scores 0.7 what line 2 scores 0.5"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


NEAR = st.builds(lambda level, step: level + step * 1e-12, st.sampled_from([-3.0, 0.0, 1.0]), st.integers(-3, 3))


@given(st.lists(st.tuples(st.integers(0, 2), NEAR), min_size=1, max_size=12))
def test_scores_keep_their_order_and_their_ties_in_fp32(entries):
    keys, exact = map(np.array, zip(*entries, strict=True))
    lists = ScoreLists.of(keys, np.arange(len(keys)), exact)
    kept = lists.values[np.argsort(lists.entities)]
    same_list = keys[:, None] == keys
    assert (np.sign(kept[:, None] - kept) == np.sign(exact[:, None] - exact))[same_list].all()
    np.testing.assert_allclose(kept, exact, atol=1e-5)
