import pytest

from kgcore.data.graph import SPLITS


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No test may reach the real download host or the user's cache."""
    monkeypatch.setattr("kgcore.data.downloads.BASE_URL", "unset:")
    monkeypatch.delenv("KGCORE_MIRROR", raising=False)
    monkeypatch.setenv("KGCORE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def facts():
    """A graph's facts by id, sorted: those of the given splits, or all."""

    def facts(graph, *splits):
        entities, relations = graph.entities.ids, graph.relations.ids
        return sorted(
            (entities[h], relations[r], entities[t]) for split in splits or SPLITS for h, r, t in graph.facts(split)
        )

    return facts
