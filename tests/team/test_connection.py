"""Poolers, TLS and passwords."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import psycopg
import pytest

from subagent_reuse.config import VARIABLES
from subagent_reuse.errors import ReuseError
from subagent_reuse.team.postgres import Address, connect
from tests.support.members import ZEBRA, Team, sync, until
from tests.support.postgres import PASSWORD, ROOT, TLS_NAME
from tests.support.stdio import Server
from tests.support.world import CALLBACK, SESSION

STATE = """
    SELECT pg_backend_pid(),
        array(SELECT name || setting FROM pg_settings WHERE source != 'default'
            AND name != 'application_name'),
        (SELECT count(*) FROM pg_prepared_statements),
        (SELECT count(*) FROM pg_cursors WHERE name != ''),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')
"""


def test_sync_works_through_a_pooler_and_leaves_nothing_on_its_connections(bare, pooler):
    roles = ("team_owner", "member_a", "member_b")
    owner, a, b, laptop = members = [*map(bare.member, roles), bare.member("member_a", "-laptop")]
    for member, role in zip(members, (*roles, "member_a"), strict=True):
        member.url = pooler.url(role, bare.name)

    def states():
        for member in (owner, a, b):
            with psycopg.connect(member.url, autocommit=True) as next_client:
                process, settings, *leftovers = next_client.execute(STATE).fetchone()
                yield from (process, *settings, *leftovers)

    before = list(states())
    owner.sharing.set_up()
    for turn in range(3):  # Two machines of one role take turns on one connection.
        for member in (a, laptop):
            member.note(f"Turn {turn} of {member.folder.name}.", SESSION)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(sync, (a, laptop, b)))
    b.sync()
    assert len(b.known()) == 6
    assert a.sharing.leave() == 6
    assert list(states()) == before


@pytest.fixture
def remote(tls_server, world, monkeypatch):
    """Return a member for whom the name in the certificate leads to the server with TLS."""
    team = Team(tls_server, world.folder)
    team.set_up()
    member = team.member("member_a")
    member.agent("a1", CALLBACK, report=ZEBRA)
    member.url = f"postgresql://member_a@{TLS_NAME}/{team.name}"
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.1")
    monkeypatch.setenv("PGPORT", str(tls_server.port))
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return member


def test_another_host_is_reached_with_tls(remote):
    with connect(Address(remote.url), "shop") as team:
        assert team._connection.pgconn.ssl_in_use
    assert remote.sync().sent.findings == 1


@pytest.mark.parametrize("way", ["url", "list", "variable", "service", "service variable"])
def test_another_host_without_tls_is_refused_unless_that_is_chosen(team, a, monkeypatch, way):
    monkeypatch.setenv("PGPORT", port := str(team.server.port))
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.1")
    services = team.folder / "services"
    services.write_text(f"[team]\nhost={TLS_NAME}\n")
    monkeypatch.setenv("PGSERVICEFILE", str(services))
    host = {"url": TLS_NAME, "list": f"localhost:{port},{TLS_NAME}:{port}"}.get(way, "")
    a.url = f"postgresql://member_a:{PASSWORD}@{host}/{team.name}?application_name=x"
    a.url += "&service=team" * (way == "service")
    a.url += "&hostaddr=127.0.0.1,127.0.0.1" * (way == "list")
    if way.endswith("variable"):
        monkeypatch.setenv(*(("PGHOST", TLS_NAME) if way == "variable" else ("PGSERVICE", "team")))
    with pytest.raises(ReuseError, match=r"SSL was required.*sslmode=disable"):
        a.sync()
    assert team.rows() == []
    a.url += "&sslmode=disable"
    assert a.sync().sent.findings == 1


def test_a_service_files_stricter_mode_is_kept(remote, monkeypatch):
    (services := remote.folder / "services").write_text("[team]\nsslmode=verify-full\n")
    monkeypatch.setenv("PGSERVICEFILE", str(services))
    remote.url += "?service=team"
    with pytest.raises(ReuseError, match="certificate verify failed"):
        remote.sync()


@pytest.mark.parametrize("trusted_by", ["the system", "libpq"])
def test_the_manuals_url_works_as_written(remote, tls_server, monkeypatch, trusted_by):
    page = (ROOT / "docs" / "teams.md").read_text("utf-8")
    [url] = re.findall(r"SUBAGENT_TEAM_URL='(.+)'", page)
    assert url.startswith(f"postgresql://member_a@{TLS_NAME}/findings?")
    remote.url = url.replace("findings", remote.url.rpartition("/")[2])
    with pytest.raises(ReuseError, match="certificate verify failed"):
        remote.sync()
    if trusted_by == "libpq":
        (remote.home / ".postgresql").mkdir()
        shutil.copy(tls_server.certificate, remote.home / ".postgresql" / "root.crt")
    else:
        monkeypatch.setenv("SSL_CERT_FILE", str(tls_server.certificate))
    assert "Sent 1 finding" in remote.run("sync").stdout
    remote.url = remote.url.replace(TLS_NAME, "localhost")
    assert "does not match host name" in remote.run("sync", code=1).stderr


def test_a_python_that_knows_no_authorities_still_checks_the_certificate(remote, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(remote.folder / "none"))
    remote.url += "?sslmode=verify-full"
    with pytest.raises(ReuseError, match="certificate verify failed"):
        remote.sync()


@pytest.mark.parametrize("place", ["PGPASSWORD", "PGPASSFILE", ".pgpass"])
def test_the_background_sync_works_with_only_the_variables_that_codex_passes_on(
    remote, tls_server, monkeypatch, place
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tls_server.certificate))
    monkeypatch.setenv("SUBAGENT_SYNC_INTERVAL_MS", "1")
    if place != "PGPASSWORD":
        monkeypatch.delenv("PGPASSWORD")
        (passwords := remote.home / place).write_text(f"*:*:*:member_a:{PASSWORD}\n")
        passwords.chmod(0o600)
        if place == "PGPASSFILE":
            monkeypatch.setenv(place, str(passwords))
    database = remote.url.rpartition("/")[2]
    remote.url += "?sslmode=verify-full"
    remote.run("sync", "--auto")
    remote.note("A gnu.", SESSION)
    env = os.environ | remote.env
    passed = {name: env[name] for name in ("HOME", "PATH", *VARIABLES) if name in env}
    with (
        Server(cwd=remote.project, env=passed, stderr=PIPE) as running,
        tls_server.connect(database=database) as admin,
    ):
        running.request("tools/list")
        until(lambda: admin.execute("SELECT FROM subagent_reuse.records").rowcount == 2)
