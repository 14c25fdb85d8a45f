import pytest

from kgcore.data.options import ImportMapping, ImportOptions, load_mapping, save_mapping
from kgcore.errors import UserError


def test_typed_forms_are_understood():
    options = ImportOptions.checked(separator="Tab", encoding="Windows-1252", columns="a, 2,c")
    assert (options.separator, options.encoding, options.columns) == ("\t", "cp1252", ("a", "2", "c"))


@pytest.mark.parametrize(
    ("field", "value"),
    [("separator", "::"), ("encoding", "zip"), ("columns", "a,b"), ("holdout", 0.5), ("cold_start", "x"), ("seed", -1)],
)
def test_a_wrong_value_names_its_flag(field, value):
    with pytest.raises(UserError, match=f"^--{field.replace('_', '-')}: "):
        ImportOptions.checked(**{field: value})


def test_a_mapping_keeps_a_benchmark_name_and_its_options(tmp_path):
    mapping = ImportMapping(source="wn18rr", options=ImportOptions(target="hypernym", header=False))
    assert load_mapping(save_mapping(mapping, tmp_path / "m.json")) == mapping


@pytest.mark.parametrize("text", ["{", "[]", "{}", '{"version": 2, "source": "demo"}', '{"source": "demo", "run": 1}'])
def test_other_json_is_not_a_mapping(text, write):
    with pytest.raises(UserError, match="not an import mapping"):
        load_mapping(write("m.json", text))
