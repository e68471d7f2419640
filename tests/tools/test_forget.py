import json

from tests.support.stdio import Server
from tests.support.world import CALLBACK


def test_a_forgotten_agent_leaves_no_byte_behind_and_no_rescan_brings_it_back(world):
    session = world.session()
    agent = (
        session.spawn("Zebra task", "Zebra description", agent_id="a1")
        .read(CALLBACK)
        .read("zebra.ts", "x")
    )
    session.collect(agent, f"{CALLBACK} is where the zebra lives.")
    world.agent("a2", report="An okapi.")
    with Server() as server:
        server.settled("log_work", agent_id="a1", notes="Zebra note")
        event = {"tool_name": "Agent", "tool_input": {"prompt": f"See {CALLBACK}"}}
        assert "zebra" in world.run("hook", stdin=json.dumps(event)).stdout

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
