import pytest

from subagent_reuse import limits
from subagent_reuse.errors import ReuseError
from tests.support.world import CALLBACK, SESSION


def test_agents_are_listed_newest_first_in_pages_and_done_ones_on_request(world):
    for at in range(4):
        world.agent(f"a{at}", CALLBACK, age=1000 - 100 * at)
    assert world.call("mark_done", agent_id="a2") == {"agent_id": "a2", "done": True}

    page = world.call("list_agents", limit=1, offset=1)
    assert page["agents"][0].pop("last_active").endswith("Z")
    agent = {"agent_id": "a1", "agent_type": "general-purpose", "description": "Task of a1"}
    agent["client"] = "claude"
    assert page == {"total": 3, "agents": [agent | {"file_count": 1, "done": False}], "omitted": 1}
    assert [a["agent_id"] for a in world.call("list_agents", include_done=True)["agents"]] == [
        "a3",
        "a2",
        "a1",
        "a0",
    ]


def test_a_registered_agent_is_routed_to_and_its_files_are_hashed_at_once(world):
    agent_id = world.call("register_agent", description="By hand", files=[CALLBACK])["agent_id"]
    assert world.route(CALLBACK)["score"] == 80
    world.write(CALLBACK, "changed\n")
    assert world.statuses(agent_id) == {CALLBACK: "stale"}


def test_a_registration_and_a_later_transcript_are_one_agent(world):
    world.call("register_agent", description="By hand", agent_id="a1", files=[CALLBACK, SESSION])
    world.call("log_work", agent_id="a1", notes="A note.")
    world.call("mark_done", agent_id="a1")
    world.write(CALLBACK, "changed\n")
    world.agent("a1", CALLBACK)

    context = world.context()
    assert world.ids() == ["a1"]
    assert (context["description"], context["notes"], context["done"]) == (
        "By hand",
        [f"[stale: {CALLBACK}] A note."],
        True,
    )
    assert world.files() == {
        CALLBACK: {"status": "fresh", "modified": False},
        SESSION: {"status": "fresh", "modified": False, "declared": True},
    }


def test_a_unique_prefix_is_enough_and_a_whole_id_always_is(world):
    for agent_id in ("abc", "abcd", "abx1"):
        world.agent(agent_id)
    assert [world.context(prefix)["agent_id"] for prefix in ("abc", "abx")] == ["abc", "abx1"]
    with pytest.raises(ReuseError, match="ambiguous: abc, abcd, abx1"):
        world.context("ab")


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("route_task", {}, "needs `task`"),
        ("route_task", {"task": " "}, "needs `task`"),
        ("route_task", {"task": "x" * (limits.TEXT_ARGUMENT_CHARS + 1)}, "<= 200000"),
        ("route_task", {"task": "x", "files": "a.py"}, "Bad `files"),
        ("route_task", {"task": "x", "files": [1]}, "Bad `files"),
        ("route_task", {"task": "x", "files": ["a\0"]}, "Bad `files"),
        ("route_task", {"task": "x", "files": ["a"] * 2001}, "<= 2000"),
        ("route_task", {"task": "x", "file": []}, "no argument 'file'"),
        ("get_context", {"agent_id": "%"}, "Unknown agent_id '%'"),
        ("log_work", {"agent_id": "nobody"}, "Unknown agent_id 'nobody'"),
        ("mark_done", {"agent_id": "a1", "done": "yes"}, "Bad `done"),
        *(("list_agents", {"limit": bad}, "Bad `limit") for bad in (0, 1.5, True, 10**30)),
        ("register_agent", {"description": "x", "agent_id": "a b"}, "`agent_id` may hold only"),
    ],
)
def test_a_bad_argument_is_named(world, tool, arguments, message):
    world.agent("a1")
    with pytest.raises(ReuseError, match=message):
        world.call(tool, **arguments)


def test_a_list_a_flag_or_a_number_may_arrive_as_text(world):
    world.agent("a1", CALLBACK)
    world.call("register_agent", description="x", agent_id=1234567)
    assert world.call("route_task", task="A task", files=f'["{CALLBACK}"]') == world.route(CALLBACK)
    world.call("mark_done", agent_id="1234567", done="True")
    assert world.call("list_agents", include_done="null", limit="null") == world.call("list_agents")
    listed = world.call("list_agents", include_done="true", limit="5")
    assert listed == world.call("list_agents", include_done=True, limit=5)
    assert [agent["done"] for agent in listed["agents"]] == [True, False]
