import itertools
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from subagent_reuse.errors import ReuseError
from tests.support.stdio import PROGRAM, Server
from tests.support.world import CALLBACK, SESSION, posix_only


def sql(world, statement):
    with closing(sqlite3.connect(world.data / "index.db")) as connection:
        return connection.execute(statement).fetchall()


def test_eight_servers_killed_at_random_lose_nothing_that_they_acknowledged(world):
    for at in range(30):
        world.agent(f"a{at}", CALLBACK)
    registered, notes, done = [], [], []
    polite = PROGRAM if os.name == "nt" else ["nice", *PROGRAM]  # towards the other tests
    together = threading.Barrier(8)

    def work(worker):
        dice = random.Random(worker)
        for life in range(2):
            with Server(polite) as server, suppress(BrokenPipeError):
                together.wait(120)
                for step in itertools.count():
                    name = f"w{worker}-{life}-{step}."
                    registered.append(server.call("register_agent", description="x", agent_id=name))
                    server.call("log_work", agent_id=registered[0]["agent_id"], notes=name)
                    notes.append(name)
                    done.append(server.call("mark_done", agent_id=name))
                    if step == 1:
                        threading.Timer(dice.uniform(0, 0.5), server.process.kill).start()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))  # Any tool error, such as a locked database, is raised here.

    pages = (
        world.call("list_agents", include_done=True, limit=500, offset=at)
        for at in range(0, len(registered) + 99, 500)
    )
    agents = {agent["agent_id"]: agent["done"] for page in pages for agent in page["agents"]}
    assert len(done) >= 32
    assert {result["agent_id"] for result in registered} | {f"a{at}" for at in range(30)} <= set(
        agents
    )
    assert all(agents[result["agent_id"]] for result in done)
    kept = world.context(registered[0]["agent_id"], max_tokens=25_000)["notes"]
    assert set(notes) <= set(kept)
    assert len(kept) == len(set(kept))
    assert sql(world, "PRAGMA integrity_check") == [("ok",)]


def spoil_page(data, world):
    [(page,)] = sql(world, "SELECT rootpage FROM sqlite_schema WHERE name = 'transcripts'")
    return data[: (page - 1) * 4096] + b"\xff" * 4096 + data[page * 4096 :]


@pytest.mark.parametrize(
    ("damage", "rescues_rows"),
    [
        (lambda data, _: b"junk" * 25 + data[100:], True),
        (lambda data, _: data[:60] + b"junk" + data[64:], True),
        (lambda data, _: data[:60] + bytes(4) + data[64:], True),
        (spoil_page, True),
        (lambda data, _: data[:6000], False),
        (lambda data, _: b"junk" * 9999, False),
    ],
    ids=["header", "wild version", "no version", "one page", "cut short", "all of it"],
)
def test_a_corrupt_index_is_set_aside_and_what_can_be_is_brought_back(world, damage, rescues_rows):
    world.agent("a1", CALLBACK)
    deleted = world.agent("old", SESSION, report="A zebra.")
    world.call("register_agent", description="By hand", agent_id="r1", files=[SESSION])
    world.call("log_work", agent_id="a1", notes="A note.")
    world.call("mark_done", agent_id="a1")
    deleted.path.unlink()
    before = {
        agent_id: world.context(agent_id) for agent_id in ("a1", "r1", *["old"] * rescues_rows)
    }
    index = world.data / "index.db"
    index.write_bytes(damaged := damage(index.read_bytes(), world))

    assert "has been rebuilt" in world.run("agents").stderr
    assert {agent_id: world.context(agent_id) for agent_id in world.ids()} == before
    assert [path.read_bytes() for path in world.data.glob("index.damaged-*.db")] == [damaged]


def test_random_damage_loses_no_registration_and_fails_no_call(world):
    world.agent("a1", CALLBACK, report="\n".join(f"- Zebra {number}" for number in range(200)))
    world.call("register_agent", description="By hand", agent_id="r1")
    index, dice = world.data / "index.db", random.Random(0)
    whole = index.read_bytes()
    for _ in range(40):
        at, size = dice.randrange(100, len(whole)), dice.choice([8, 500, 5000])
        index.write_bytes(whole[:at] + dice.randbytes(size) + whole[at + size :])
        assert world.call("recall", query="hand")["results"][0]["agent_id"] == "r1"
        assert world.route(CALLBACK)["agent_id"] == "a1"


@posix_only
def test_a_running_server_follows_when_the_index_is_replaced(world):
    world.agent("a1", CALLBACK)
    with Server() as server:
        server.settled("list_agents")
        server.call("log_work", agent_id="a1", notes="Before.")
        for path in world.data.glob("index.db*"):
            path.unlink()
        server.settled("list_agents")
        server.call("log_work", agent_id="a1", notes="After.")
    assert (world.context()["notes"], world.statuses()) == (
        ["Before.", "After."],
        {CALLBACK: "fresh"},
    )


def test_a_half_written_journal_entry_spoils_no_other(world):
    world.call("register_agent", description="One", agent_id="r1")
    with (world.data / "additions.jsonl").open("ab") as file:
        file.write(b'{"type":"addition","proj')
    world.call("register_agent", description="Two", agent_id="r2")
    (world.data / "index.db").unlink()
    assert world.ids() == ["r1", "r2"]


def test_an_index_from_a_newer_version_is_refused_untouched(world):
    world.call("register_agent", description="One")
    sql(world, "PRAGMA user_version = 99")
    before = world.stored()
    assert "newer version" in world.run("scan", code=1).stderr
    with pytest.raises(ReuseError, match="newer version"):
        world.call("register_agent", description="Two")
    assert world.stored() == before


def test_the_index_uses_the_rollback_journal(world):
    """Up to SQLite 3.51.2, a race between processes can damage a database in WAL mode."""
    world.call("register_agent", description="One", agent_id="r1")
    assert sql(world, "PRAGMA journal_mode") == [("delete",)]
    with closing(sqlite3.connect(world.data / "index.db")) as earlier_version:
        earlier_version.executescript("PRAGMA journal_mode = WAL; SELECT * FROM meta")
        assert world.ids() == ["r1"]
    assert world.ids() == ["r1"]
    assert sql(world, "PRAGMA journal_mode") == [("delete",)]


def test_forget_keeps_a_journal_entry_of_an_unknown_type(world):
    world.call("register_agent", description="Zebra", agent_id="r1")
    later = b'{"type": "wish", "project": "x", "for": [1.50, "pony"]}\n'
    with (world.data / "additions.jsonl").open("ab") as file:
        file.write(later)
    world.run("forget", "r1")
    assert later in (world.data / "additions.jsonl").read_bytes()
    assert b"Zebra" not in world.stored()


@posix_only
def test_only_the_owner_can_read_the_data(world):
    world.data.mkdir(mode=0o755)
    with Server(umask=0) as server:
        server.call("register_agent", description="One")
    world.hook(world.launch("A task."))
    paths = [world.data, *world.data.rglob("*")]
    assert {"briefings", "projects", "index.db", "additions.jsonl"} <= {path.name for path in paths}
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths}
    assert modes == {(True, 0o700), (False, 0o600)}


@posix_only
def test_an_unreadable_file_is_not_fresh_and_an_unreadable_transcript_is_tried_again(world):
    if os.geteuid() == 0 and not can_mount():
        pytest.skip("root reads everything, and cannot drop that right here")
    world.agent("a1", CALLBACK)
    paths = [world.project / CALLBACK, world.agent("a2").path]
    for path in paths:
        path.chmod(0)

    def ask(*arguments):
        command = ["unshare", "-U"] * (os.geteuid() == 0) + [*PROGRAM, *arguments, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    assert ask("show", "a1")["files"][0]["status"] == "unverified"
    assert ask("scan")["skipped"] == [f"{paths[1]}: Permission denied"]
    if os.geteuid():
        paths[1].chmod(0o600)
    assert world.ids() == ["a1", "a2"]


def can_mount():
    command = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"]
    return (
        sys.platform == "linux"
        and shutil.which("unshare")
        and not subprocess.run(command, capture_output=True).returncode
    )


@pytest.mark.parametrize(("options", "message"), [("size=64k", "is full"), ("ro", "is read-only")])
def test_a_full_disk_or_a_read_only_folder_is_named(world, options, message):
    if not can_mount():
        pytest.skip("needs a private mount namespace")
    world.agent("a1", report="Many words. " * 15_000)
    world.data.mkdir()
    script = f'mount -t tmpfs -o {options} none "$0" && exec "$@" scan'
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, world.data, *PROGRAM], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"{world.data} {message}" in done.stderr
