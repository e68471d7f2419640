import shutil
from contextlib import closing

import pytest

from subagent_reuse.store.database import Index
from subagent_reuse.tools.service import Service
from tests.support.stdio import Server
from tests.support.world import CALLBACK

TASK = f"Find out where the zebra lives, and who in {CALLBACK} feeds it."


def test_a_forgotten_agent_leaves_no_byte_behind_and_no_rescan_brings_it_back(world):
    world.write("zebra.ts", "x")
    session = world.session()
    agent = session.spawn(TASK, "Zebra description", agent_id="a1").read(CALLBACK).read("zebra.ts")
    session.collect(agent, f"{CALLBACK} is where the zebra lives.")
    world.agent("a2", report="An okapi.")
    with Server() as server:
        server.settled("log_work", agent_id="a1", notes="Zebra note")
        assert "zebra lives" in world.briefing(TASK)

        assert world.run("forget", "a1").stdout == "Forgot a1.\n"
        assert b"zebra" not in world.stored().lower()
        assert server.settled("list_agents")["total"] == 1

    agent.user("Go on.").say("More zebra.")
    assert world.ids() == ["a2"]
    (world.data / "index.db").unlink()
    assert world.ids() == ["a2"]
    assert b"zebra" not in world.stored().lower()


def test_an_agent_that_two_nested_folders_share_is_erased_from_both(world):
    world.agent("a1", cwd=world.project / "src", report="A zebra.")
    assert world.ids() == world.ids(world.project / "src") == ["a1"]
    world.run("forget", "a1")
    assert world.ids(world.project / "src") == []
    assert b"zebra" not in world.stored()


def test_forget_all_covers_unscanned_agents_of_this_project_only(world):
    other = world.folder / "other"
    world.agent("theirs", cwd=other)
    world.agent("a1")
    assert world.ids(other) == ["theirs"]

    assert world.json("forget", "--all") == {"agent_ids": ["a1"], "still_in": []}
    world.agent("later")
    assert (world.ids(), world.ids(other)) == (["later"], ["theirs"])

    world.run("forget", "--all", "--all-projects")
    assert (world.ids(), world.ids(other)) == ([], [])


@pytest.mark.parametrize("whom", ["a1", "main", "notes", "--all"])
def test_no_copy_of_the_index_or_the_journal_keeps_what_is_forgotten(world, whom):
    text = f"{CALLBACK} is where the zebra lives."
    if whom == "main":
        world.session().read(CALLBACK).say(text)
    elif whom == "notes":
        world.note(text, CALLBACK)
    else:
        world.agent("a1", CALLBACK, report=text)
    assert "zebra lives" in world.findings()[0]["text"]
    world.briefing(f"Does {text}")
    index = world.data / "index.db"
    (world.data / "index.rescue-x").mkdir()
    for leftover in ("index.rescue-x/copy.db", "index.db.new", "additions.jsonl.7.tmp"):
        shutil.copy(index, world.data / leftover)  # as a killed process leaves them
    index.write_bytes(b"junk" * 25 + index.read_bytes()[100:])
    assert "has been rebuilt" in world.run("agents").stderr

    world.run("forget", whom)
    world.run("report", "--html", world.data / "page.html")
    assert b"zebra" not in world.stored().lower()


def test_a_forget_that_is_cut_off_is_finished_by_the_next_call(world, monkeypatch):
    world.agent("a1", CALLBACK, report="A zebra.")
    world.ids()
    shutil.copy(world.data / "index.db", world.data / "index.damaged-1.db")
    with monkeypatch.context() as patched, closing(Service(world.config())) as service:
        patched.setattr(Index, "wipe_if_due", lambda _: None)
        service.forget("a1", all_projects=False)
    assert b"zebra" in world.stored()
    assert world.ids() == []
    assert b"zebra" not in world.stored()


def test_a_retracted_finding_is_neither_in_the_log_nor_on_the_page(world):
    note = world.note("Mind the zebra.", CALLBACK)
    assert "zebra" in world.briefing(f"Change {CALLBACK}.")
    assert "zebra" in world.run("briefings", "--json").stdout
    world.retract(note["finding_id"])
    world.run("report", "--html", "page.html")
    assert "zebra" not in world.run("briefings", "--json").stdout
    assert "zebra" not in (world.project / "page.html").read_text("utf-8")
