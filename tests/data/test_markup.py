import numpy as np
import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kgcore.data.export import write_table
from kgcore.data.markup import to_latex, to_markdown

SYNTAX = "\\`*_[]()<>|~^&$#!@:;-+.{}a1 "


@given(st.text(SYNTAX, min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
@example("![x](y) <b>a|b</b> &amp; `c` *d* \\|")
def test_text_comes_back_whole_from_a_markdown_table(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(pd.DataFrame({text: [text], "n": [1]})))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", content)] for content in (text, "n", text, "1")
    ]


def test_markdown_makes_no_link_maths_or_further_row():
    row = to_markdown(pd.DataFrame({"name": ["http://a.test www.a.test $x$\nnext"]})).splitlines()[2:]
    assert row == [r"| http\://a.test www\.a.test \$x\$ next |"]


def test_latex_holds_no_command_of_the_users():
    names = [r"\input{x} 5% & $y_1^2$ #~", "[1] a--b <c|d>\n\n`"]
    frame = pd.DataFrame({"na_me": names, "gain": [-0.12345, np.nan], "p": [1e-9, 0.5], "A rank": [1.5, 1200.0]})
    assert to_latex(frame).splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"na\_me & gain & p & A rank \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} 5\% \& \$y\_1\textasciicircum{}2\$ \#\textasciitilde{} & $-$0.123 & "
        r"\textless{} 0.001 & 1.5 \\",
        r"{[}1{]} a-{}-b \textless{}c\textbar{}d\textgreater{} \textasciigrave{} &  & 0.500 & 1200 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_an_empty_table_keeps_its_header(tmp_path):
    for name in ("table.tex", "table.md"):
        assert "decision" in write_table(pd.DataFrame(columns=["decision"]), tmp_path / name).read_text()
