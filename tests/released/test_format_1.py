"""A data folder written by commit aeda0cb opens whole."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.released.conftest import released_program
from tests.released.killing import kill_at_each_step
from tests.support.stdio import Server
from tests.support.world import CALLBACK, posix_only


def assert_whole(world, released):
    listed = world.call("list_agents", include_done=True)
    assert {agent.pop("client") for agent in listed["agents"]} <= {"claude", ""}  # added since
    assert listed == released["agents"]
    for agent_id in ("manual", "kept"):
        assert world.context(agent_id) == released[agent_id]
    for field in ("summary", "learnings"):  # from a file that is left, and from a deleted one
        assert world.context("split")[field] == released["split"][field]
    gone = world.context("gone")
    assert (gone["notes"], gone["files"]) == (released["gone"]["notes"], released["gone"]["files"])
    assert "charges a fifth" in gone["summary"]
    [entry], [before] = world.briefings()["briefings"], released["briefings"]["briefings"]
    assert "charges a fifth" in entry["text"]
    assert {field: entry[field] for field in before} == before | {"text": entry["text"]}
    assert world.recall("unicorn") == []
    assert b"h7Kq2mZp9" not in world.stored()


def test_its_agents_notes_marks_and_briefings_are_all_there_without_its_secret(world, format_1):
    assert b"h7Kq2mZp9" in world.stored()
    assert_whole(world, format_1)


@posix_only
def test_an_upgrade_that_is_killed_at_any_step_is_finished_later(world, format_1):
    for _ in kill_at_each_step(world):
        assert_whole(world, format_1)


def test_one_with_a_ruined_first_page_is_rescued(world, format_1):
    index = world.data / "index.db"
    index.write_bytes(b"junk" * 25 + index.read_bytes()[100:])
    assert "charges a fifth" in world.context("gone")["summary"]


def test_its_findings_are_judged_by_all_that_their_agent_read(world, format_1):
    assert world.recall("charges a fifth")[0]["status"] == "current"
    world.write("src/rates.py", "RATE = 0.25\n")
    assert world.recall("charges a fifth")[0]["status"] == "unverified"
    world.write("src/tax.py", "")
    assert world.recall("charges a fifth")[0]["status"] == "stale"


@pytest.mark.parametrize("damage", ["none", "set aside", "found now"])
def test_no_secret_that_the_released_server_stored_is_left(world, damage):
    command, env = released_program(world, "aeda0cb")
    text = (
        f"{CALLBACK} redirects a zebra.\n\n<private>\n\nFirst.\n\n## On s3cr3t\n\n"
        f"The zebra in {CALLBACK} is for s3cr3t.\n\n</private>\n\n## Accounts\n\n"
        "| User | Password |\n|---|---|\n| ann | s3cr3t1 |\n| bob | s3cr3t2 |\n\n"
        'const apiKey: string = "s3cr3t";\n\nAn okapi stays.'
    )
    world.agent("a1", CALLBACK, report=text, prompt=text)
    with Server(command, env=env) as server:
        server.settled("list_agents")
        server.call("log_work", agent_id="a1", notes=text)
        server.call("register_agent", description=text)
    event = {"tool_name": "Agent", "tool_input": {"prompt": f"Fix the zebra in {CALLBACK}"}}
    hook = subprocess.run(
        [*command, "hook"], input=json.dumps(event).encode(), capture_output=True, env=env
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
    assert b"s3cr3t" not in world.stored()
    kept = [b"An okapi stays." in path.read_bytes() for path in world.data.glob("*damaged*.db")]
    assert kept == [True] * (damage != "none")


def test_a_decomposed_name_that_the_released_server_stored_is_found(world):
    command, env = released_program(world, "aeda0cb")
    name = "cafe\u0301.py"
    world.write(name, "rate = 1\n")
    world.agent("a1", name)
    with Server(command, env=env) as server:
        server.settled("list_agents")
    shutil.rmtree(world.storage)
    assert world.statuses() == {name: "fresh"}
    assert world.route(name)["agent_id"] == "a1"
