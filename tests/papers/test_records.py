from kgcore.papers.printed import TABLES
from kgcore.papers.records import beside_printed, curves, latest


def test_a_printed_gain_is_over_the_printed_base_even_from_another_table(tmp_path):
    lines = beside_printed("prototypes-5", "hits@1", folder=tmp_path)
    assert [line["gain (printed)"] for line in lines] == ["+0.019", "+0.022", "+0.009", "+0.010"]


def test_every_shipped_base_has_its_curve_and_all_test_queries(tmp_path):
    records = latest(tmp_path)
    for name in ("text-1", "prototypes-2", "prototypes-3"):
        bases = [records[name, row.dataset, row.label, "paper"] for row in TABLES[name].rows if not row.signal]
        assert [max(curve) for curve in curves(name, tmp_path).values()] == [base.epochs for base in bases]
        assert all(base.queries == base.of for base in bases)
