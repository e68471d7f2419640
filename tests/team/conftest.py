import warnings

import pytest

from tests.support.members import ZEBRA, Team
from tests.support.postgres import PgBouncer, Postgres, pgbouncer, programs
from tests.support.world import CALLBACK


def skip_without(program, name):
    if not program:
        reason = f"{name} is not installed, so the tests of `sync` that need it are skipped."
        warnings.warn(reason, stacklevel=1)  # A quiet run does not show a skip's reason.
        pytest.skip(reason)


@pytest.fixture(scope="session")
def server():
    skip_without(programs(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def tls_server():
    skip_without(programs(), "PostgreSQL")
    with Postgres(tls=True) as server:
        yield server


@pytest.fixture
def pooler(bare):
    skip_without(pgbouncer(), "PgBouncer")
    with PgBouncer(bare.server) as pooler:
        yield pooler


@pytest.fixture
def bare(server, world):
    team = Team(server, world.folder)
    yield team
    server.start()
    with server.connect() as admin:
        admin.execute(f"DROP DATABASE {team.name} WITH (FORCE)")


@pytest.fixture
def team(bare):
    bare.set_up()
    return bare


@pytest.fixture
def a(team):
    member = team.member("member_a")
    member.agent("a1", CALLBACK, report=ZEBRA)
    return member


@pytest.fixture
def b(team):
    return team.member("member_b")
