import json
import random
import time

import pytest

from subagent_reuse.search import roster
from subagent_reuse.search.routing import Request, Router
from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS, rewrite

DAY = 86_400


def test_no_history_is_an_ordinary_create_new(world):
    assert world.route(CALLBACK) == {
        "action": "CREATE_NEW",
        "reason": "No earlier agent is available in this project.",
        "next_step": "Start a new agent.",
        "existing_agents": [],
    }


def test_the_four_signals_add_up_as_designed(world):
    world.start().read(CALLBACK).edit(CALLBACK, "'/'", "next").say("Fixed.")
    found = world.route(CALLBACK, TOKENS)
    assert found["score"] == 62.5
    assert found["breakdown"] == {
        "file_overlap": 25,
        "modified_bonus": 7.5,
        "directory_match": 20,
        "recency": 10,
    }


@pytest.mark.parametrize(
    ("directory", "points"),
    [("src/auth", 20), ("src", 12), ("src/auth/x", 12), ("src/x", 5), ("lib", 0)],
)
def test_a_folder_scores_by_kinship(world, directory, points):
    world.agent("a1", CALLBACK, age=6 * DAY)
    assert world.route(directory=directory)["existing_agents"][0]["score"] == points + 2.5


def test_words_count_for_nothing_but_paths_in_the_task_do(world):
    world.agent("a1", CALLBACK, prompt="Fix the sign-in redirect")
    assert world.call("route_task", task="Fix the sign-in redirect")["action"] == "CREATE_NEW"
    assert world.call("route_task", task=f"See (`{CALLBACK}:2`), and/or e.g. v1.2.")["score"] == 80


@pytest.mark.parametrize(
    "files",
    [
        *(
            [name]
            for name in (
                f"./{CALLBACK}",
                "src\\auth\\callback.ts",
                f"@{CALLBACK}",
                f"{CALLBACK}:12",
            )
        ),
        ["{project}/" + CALLBACK],
        [CALLBACK, "src/../" + CALLBACK],
        [CALLBACK, "src/auth"],
        [CALLBACK, "src/auth/not_yet.ts"],
    ],
)
def test_every_spelling_gives_the_same_answer(world, files):
    world.agent("a1", CALLBACK)
    assert world.route(*(name.format(project=world.project) for name in files)) == world.route(
        CALLBACK
    )


def test_ties_go_to_more_lines_seen_then_to_the_more_recent(world):
    world.start("whole-old", age=90).read(CALLBACK)
    world.start("whole-new", age=60).read(CALLBACK)
    world.start("part", age=30).read(CALLBACK, limit=1)
    assert world.route(CALLBACK)["agent_id"] == "whole-new"


def test_the_shortcuts_in_scoring_never_miss_the_best_agent(world):
    dice = random.Random(0)
    names = [f"{top}/{sub}/{leaf}.ts" for top in "ab" for sub in "cd" for leaf in "ef"]
    for at in range(40):
        agent = world.start(f"a{at}", age=dice.uniform(0, 9 * DAY))
        for name in dice.sample(names, 3):
            world.write(name, "now")
            agent.read(name, dice.choice(["now", "then"]))

    def compare(workspace):
        for _ in range(50):
            request = Request(tuple(dice.sample(names, dice.randint(1, 4))))
            router = Router(
                request, roster.current(workspace.store), workspace.checkout, time.time()
            )
            assert len(router.best(3)) == 3
            assert router.best(3) == router.best(40)[:3]
        return {}

    world.in_workspace(compare)


def test_neither_a_done_agent_nor_the_caller_is_routed_to(world):
    caller = world.start().read(CALLBACK)
    assert world.route_from(caller, CALLBACK)["existing_agents"] == []
    world.call("mark_done", agent_id="a1")
    assert world.route(CALLBACK)["existing_agents"] == []
    world.call("mark_done", agent_id="a1", done=False)
    assert world.route(CALLBACK)["agent_id"] == "a1"


def test_requested_stale_files_come_first_and_a_reply_stays_short(world):
    names = [f"src/generated/module_number_{number}.ts" for number in range(200)]
    for at in range(8):
        agent = world.start(f"a{at}")
        for name in (*names[: 200 if at == 7 else 9], CALLBACK):
            agent.read(name, "gone")
    found = world.route(CALLBACK)
    assert (found["agent_id"], found["stale_files"][:2]) == ("a7", [CALLBACK, names[0]])
    assert len(found["stale_files"]) + found["stale_files_omitted"] == 201
    assert max(len(json.dumps(reply)) for reply in (found, world.route(INVOICE))) < 2000


def test_a_reviewer_is_told_to_stay_independent(world):
    world.agent("a1", CALLBACK)
    found = world.route(CALLBACK, agent_type="code-reviewer")
    assert (found["action"], "independence" in found["reason"]) == ("CREATE_NEW", True)
    assert world.route(CALLBACK, agent_type="preview-builder")["action"] == "REUSE"


@pytest.mark.parametrize(
    ("version", "call"),
    [
        ("2.0.77", 'Task({resume: "a1"'),
        ("2.1.70", 'Agent({resume: "a1"'),
        ("2.1.358", 'SendMessage({to: "a1"'),
    ],
)
def test_a_warm_small_agent_of_this_session_is_resumed_in_the_clients_own_way(world, version, call):
    session = world.session(version=version)
    world.agent("a1", CALLBACK, session=session)
    found = world.route_from(session, CALLBACK)
    assert found["via"] == "resume"
    assert found["next_step"].startswith(f"Call {call}")
    assert "If resuming fails, call get_context" in found["next_step"]


@pytest.mark.parametrize("version", ["1.0.128", "2.1.77", "2.1.185"])
def test_a_client_without_a_tool_for_resuming_is_told_to_brief(world, version):
    session = world.session(version=version)
    world.agent("a1", CALLBACK, session=session)
    assert "no tool for that" in world.route_from(session, CALLBACK)["reason"]


def test_an_agent_that_can_be_resumed_wins_over_a_higher_score(world):
    session = world.session()
    world.agent("mine", CALLBACK, session=session)
    world.agent("best", CALLBACK, TOKENS)
    assert world.route(CALLBACK, TOKENS)["agent_id"] == "best"
    assert world.route_from(session, CALLBACK, TOKENS)["agent_id"] == "mine"


@pytest.mark.parametrize(
    ("age", "context", "words"),
    [
        (620, 700_000, ["cold", "10 minutes", "700,0"]),
        (620, 13_000, ["cold"]),
        (20, 40_000, ["warm", "40,0"]),
    ],
)
def test_a_cold_or_large_agent_is_not_resumed_and_the_reason_has_the_figures(
    world, age, context, words
):
    session = world.session(age=age)
    agent = session.spawn("Look", "Look", agent_id="a1").read(CALLBACK)
    agent.context = context
    session.collect(agent, "Seen.")
    found = world.route_from(session, CALLBACK)
    assert found["via"] == "brief"
    assert [word for word in words if word not in found["reason"]] == []


def test_a_one_hour_cache_is_still_warm_after_ten_minutes(world):
    session = world.session(age=600)
    long = {"cache_creation_input_tokens": 5, "cache_creation": {"ephemeral_1h_input_tokens": 5}}
    path = world.agent("a1", CALLBACK, session=session).path
    rewrite(path, lambda record: record["message"].get("usage", {}).update(long))
    assert world.route_from(session, CALLBACK)["via"] == "resume"


def test_every_other_obstacle_to_resuming_is_named(world):
    def reason(caller, name, **arguments):
        found = world.route_from(caller, name, **arguments) if caller else world.route(name)
        assert found["via"] == "brief"
        return found["reason"]

    session = world.session()
    world.agent("a1", CALLBACK, session=session)
    assert "not known" in reason(None, CALLBACK)
    assert "another session" in reason(world.session(), CALLBACK)
    assert "its type is general-purpose" in reason(session, CALLBACK, agent_type="Plan")
    running = session.spawn("Look", "Look").read(SESSION)
    assert "not finished" in reason(session, SESSION)
    assert "main conversation" in reason(running, CALLBACK)
    compacted = (
        session.spawn("Look", "Look").read(INVOICE).line(type="system", subtype="compact_boundary")
    )
    session.collect(compacted, "Seen.")
    assert "not in its context" in reason(session, INVOICE)
