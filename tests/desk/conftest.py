from uuid import uuid4

import pytest
import sqlalchemy as sa

from desk_harness import DeskCli
from harness import server


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    url, name = sa.make_url(server("TEST_POSTGRES_URL")), f"desk_{uuid4().hex}"
    admin = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with admin.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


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
