"""Fixtures that several test files share."""

import os

import pytest
from typer.testing import CliRunner

from fcqldb.cli import app


@pytest.fixture
def db(tmp_path):
    """The path of a database that does not exist yet."""
    return tmp_path / "run.db"


@pytest.fixture(scope="session")
def postgres():
    """The SQLAlchemy URL of a scratch PostgreSQL database, which `.ci/run` starts."""
    return os.environ.get("FCQLDB_TEST_POSTGRES") or pytest.skip("FCQLDB_TEST_POSTGRES is not set")


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)

    return run
