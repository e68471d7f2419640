"""A data folder written by commit aeda0cb opens whole."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from tests.support.stdio import Server
from tests.support.world import CALLBACK, posix_only

KILLED = """
import os, sys
from subagent_reuse.__main__ import main
from subagent_reuse.store import {module}
real, calls = {module}.{name}, []
def dying(*arguments, **options):
    calls.append(real(*arguments, **options))
    if len(calls) == {calls}:
        os.kill(os.getpid(), 9)
{module}.{name} = dying
sys.argv[1:] = ["scan"]
main()
"""


def assert_whole(world, released):
    listed = world.json("agents", "--all")
    assert {agent.pop("client") for agent in listed["agents"]} <= {"claude", ""}  # added since
    assert listed == released["agents"]
    for agent_id in ("manual", "kept"):
        assert world.context(agent_id) == released[agent_id]
    for field in ("summary", "learnings"):  # from a file that is left, and from a deleted one
        assert world.context("split")[field] == released["split"][field]
    gone = world.context("gone")
    assert (gone["notes"], gone["files"]) == (released["gone"]["notes"], released["gone"]["files"])
    assert "charges a fifth" in gone["summary"]
    [entry], [before] = world.json("briefings")["briefings"], released["briefings"]["briefings"]
    assert {field: entry[field] for field in before} == before
    assert world.call("recall", query="unicorn") == {"results": []}
    assert b"h7Kq2mZp9" not in world.stored()


def test_its_agents_notes_marks_and_briefings_are_all_there_without_its_secret(world, released):
    assert b"h7Kq2mZp9" in world.stored()
    assert_whole(world, released)


@posix_only
@pytest.mark.parametrize(
    ("module", "name", "calls"),
    [("runs", "Store.save", 2), ("schema", "migrate", 1), ("journal", "Journal.redact", 1)],
)
def test_a_migration_that_is_killed_is_finished_later(world, released, module, name, calls):
    script = KILLED.format(module=module, name=name, calls=calls)
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert_whole(world, released)


def test_one_with_a_ruined_first_page_is_rescued(world, released):
    index = world.data / "index.db"
    index.write_bytes(b"junk" * 25 + index.read_bytes()[100:])
    assert "charges a fifth" in world.context("gone")["summary"]


def test_its_findings_are_current_only_as_far_as_whole_files_can_show(world, released):
    assert world.recall("charges a fifth")[0]["status"] == "current"
    assert world.recall("nothing else calls vat")[0]["status"] == "unverified"
    world.write("src/rates.py", "RATE = 0.25\n")
    assert world.recall("charges a fifth")[0]["status"] == "unverified"


@pytest.fixture
def released_server(world):
    root, old = Path(__file__).parents[2], world.folder / "old"
    command = ["git", "-c", "safe.directory=*", "archive", "-o", f"{old}.tar", "aeda0cb", "src"]
    if not shutil.which("git") or subprocess.run(command, cwd=root, capture_output=True).returncode:
        pytest.skip("needs this repository's history")
    with tarfile.open(f"{old}.tar") as archive:
        archive.extractall(old, filter="data")
    env = os.environ | {"PYTHONPATH": str(old / "src")}
    return partial(Server, [sys.executable, "-P", "-m", "subagent_reuse"], env=env)


@pytest.mark.parametrize("damage", ["none", "set aside", "found now"])
def test_no_secret_that_the_released_server_stored_is_left(world, released_server, damage):
    text = (
        f"{CALLBACK} redirects a zebra.\n\n<private>\n\nFirst.\n\n## On s3cr3t\n\n"
        f"The zebra in {CALLBACK} is for s3cr3t.\n\n</private>\n\n## Accounts\n\n"
        "| User | Password |\n|---|---|\n| ann | s3cr3t1 |\n| bob | s3cr3t2 |\n\n"
        'const apiKey: string = "s3cr3t";\n\nAn okapi stays.'
    )
    world.agent("a1", CALLBACK, report=text, prompt=text)
    with released_server() as server:
        server.settled("list_agents")
        server.call("log_work", agent_id="a1", notes=text)
        server.call("register_agent", description=text)
    event = {"tool_name": "Agent", "tool_input": {"prompt": f"Fix the zebra in {CALLBACK}"}}
    [command], options = released_server.args, released_server.keywords
    hook = subprocess.run(
        [*command, "hook"], input=json.dumps(event).encode(), capture_output=True, **options
    )
    assert b"s3cr3t" in hook.stdout
    shutil.rmtree(world.storage)
    index = world.data / "index.db"
    if damage != "none":
        with closing(sqlite3.connect(index)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        target = index if damage == "found now" else world.data / "index.damaged-1.db"
        target.write_bytes(b"junk" * 25 + index.read_bytes()[100:])

    assert "An okapi stays." in world.context()["summary"]
    assert [path.name for path in world.data.iterdir() if b"s3cr3t" in path.read_bytes()] == []
    kept = [b"An okapi stays." in path.read_bytes() for path in world.data.glob("*damaged*.db")]
    assert kept == [True] * (damage != "none")


def test_a_decomposed_name_that_the_released_server_stored_is_found(world, released_server):
    name = "cafe\u0301.py"
    world.write(name, "rate = 1\n")
    world.agent("a1", name)
    with released_server() as server:
        server.settled("list_agents")
    shutil.rmtree(world.storage)
    assert world.statuses() == {name: "fresh"}
    assert world.route(name)["agent_id"] == "a1"


def test_the_released_server_running_beside_this_one_loses_no_note(
    world, released, released_server
):
    with released_server() as server:
        server.settled("log_work", agent_id="kept", notes="Before.")
        world.call("log_work", agent_id="kept", notes="New.")
        arguments = {"name": "log_work", "arguments": {"agent_id": "kept", "notes": "After."}}
        refused = server.request("tools/call", arguments)
    assert refused["isError"]
    assert "newer version" in refused["content"][0]["text"]
    assert world.context("kept")["notes"] == ["Before.", "New."]
    with closing(sqlite3.connect(world.data / "index.db")) as index:
        assert index.execute("PRAGMA user_version").fetchone() == (2,)
