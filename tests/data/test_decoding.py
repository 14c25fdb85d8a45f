import pytest

from kgcore.data.audit import inspect
from kgcore.data.load import load
from kgcore.data.options import ImportOptions
from kgcore.errors import UserError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("head", ["#", "€", "\x1b"])
def test_utf8_and_a_byte_order_mark_need_no_option(head, encoding, write, facts):
    assert facts(load(write("t.tsv", f"{head}\tr\tZoë\n".encode(encoding)))) == [(head, "r", "Zoë")]


@pytest.mark.parametrize(
    ("encoding", "fact"),
    [
        ("cp1252", ("Zoë", "lives in", "Malmö")),
        ("cp1251", ("Киев", "столица", "Украина")),
        ("gb18030", ("长江", "流经", "武汉市")),
        ("cp932", ("りんご", "の産地", "青森")),
        ("utf-16-le", ("ann", "likes", "bob")),
    ],
)
def test_another_encoding_is_refused_with_its_line_and_the_option_that_reads_it(encoding, fact, write, facts):
    path = write("t.csv", f"a,r,b\n{','.join(fact)}\n".encode(encoding))
    line = 1 if encoding == "utf-16-le" else 2
    with pytest.raises(UserError, match=rf"t.csv, line {line}: not UTF-8.*pass --encoding.* {encoding}\b"):
        load(path)
    assert fact in facts(load(path, ImportOptions(encoding=encoding)))


def test_one_stray_byte_is_pointed_out_and_no_encoding_is_suggested(write):
    path = write("t.csv", "Åre,in,Jämtland\nLuleå,in,Norrbotten\n".encode() + "Umeå,in,Norr\n".encode("cp1252"))
    with pytest.raises(UserError, match='line 3: not UTF-8 text, though the rest is: "Ume\ufffd,in,Norr"'):
        load(path)
    forced = inspect(path, ImportOptions(encoding="cp1252"))
    assert [finding.count for finding in forced.findings if finding.key == "garbled"] == [3]


def test_a_wrong_encoding_is_refused_and_a_byte_order_mark_wins_over_it(write, facts):
    with pytest.raises(UserError, match="line 2: not ascii"):
        load(write("t.csv", "a,r,b\nZoë,r,b\n"), ImportOptions(encoding="ascii"))
    assert facts(load(write("t.csv", "\ufeffZoë,r,b\n"), ImportOptions(encoding="cp1252"))) == [("Zoë", "r", "b")]
