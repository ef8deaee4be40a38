import pytest

from harness import new_postgres


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "runs.db")
    else:
        with new_postgres() as url:
            yield url


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr("graph_runs.worker.LOOK_EVERY", 0.02)
