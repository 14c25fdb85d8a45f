import json


def test_build_prints_the_warnings_of_the_audit_once(command, tmp_path):
    (tmp_path / "g").mkdir()
    (tmp_path / "g" / "train.csv").write_text("a,r,b\nb,r,c\nc,r,A\n")
    (tmp_path / "g" / "test.csv").write_text("a,r,b\n")
    code, _, said = command("build", tmp_path / "g", "--out", tmp_path / "w", "--signals", "none", "--map", "pca")
    assert code == 0
    assert "Warning: Kept apart 1 entity id" in said
    assert said.count("Removed 1 test fact") == 1


def test_the_options_that_refusals_name_are_there(command, tmp_path):
    (path := tmp_path / "g.csv").write_text("head,head type,relation,tail,tail type\n1,gene,r,1,disease\n")
    assert "--ids-per-type" in command("inspect", path)[2]
    for flag, entities in (("--ids-per-type", 2), ("--no-ids-per-type", 1)):
        assert json.loads(command("inspect", path, flag, "--language", "de", "--json")[1])["entities"] == entities
