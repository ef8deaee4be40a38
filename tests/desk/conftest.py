import pytest

from desk_harness import DeskCli
from harness import new_postgres


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    with new_postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def any_db(request):
    return "desk.db" if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def desk(capsys):
    """The sample shop on SQLite."""
    with DeskCli("desk.db", capsys) as cli:
        cli.json("import", "--sample")
        yield cli


@pytest.fixture
def any_desk(any_db, capsys):
    with DeskCli(any_db, capsys) as cli:
        cli.json("import", "--sample")
        yield cli
