import json
import os

import pytest

from subagent_reuse.config import Prices
from subagent_reuse.model import Usage
from subagent_reuse.report import cost
from subagent_reuse.transcripts.events import Turn
from subagent_reuse.transcripts.trace import Reading, Trace
from tests.support.world import CALLBACK, SESSION, rewrite

TEXT = "x" * 99 + "\n"
PROMPT = f"Work on {CALLBACK}."


def test_rereading_counts_only_agents_that_had_finished(world):
    world.start("first", age=900).read("a.ts", TEXT).say("Seen.")
    world.start("alongside", age=899).read("a.ts", TEXT).say("Seen.")
    world.start("same", age=600).read("a.ts", TEXT).say("Seen.")
    world.start("changed", age=300).read("a.ts", TEXT.upper()).say("Seen.")

    report = world.json("report")
    assert (report["agents"], report["bytes_read"]) == (4, 400)
    assert (report["same_file_share"], report["identical_share"]) == (0.5, 0.25)
    assert [(f["path"], f["agents"], f["bytes_reread"]) for f in report["most_reread"]] == [
        ("a.ts", 4, 200)
    ]


def test_routing_resumes_only_the_warm_agent_and_always_resuming_loses(world):
    session = world.session(age=9000)
    for at in range(2):
        world.agent(f"a{at}", CALLBACK, prompt=PROMPT, session=session)
    world.agent("later", CALLBACK, prompt=PROMPT)

    policies = world.json("report")["policies"]
    assert {name: (p["resumes"], p["cheaper"]) for name, p in policies.items()} == {
        "never_resume": (0, 0),
        "always_resume": (2, 1),
        "routed": (1, 1),
    }
    assert (
        policies["routed"]["total_cost_change"] < 0 < policies["always_resume"]["total_cost_change"]
    )
    free = world.json("report", SUBAGENT_PRICE_CACHE_WRITE="0.1")["policies"]["always_resume"]
    assert free["cheaper"] == 2
    assert "estimate" in world.run("report").stdout


@pytest.mark.parametrize(("changed", "briefed"), [(600, 0), (100, 1)])
def test_the_replay_sees_a_change_only_once_it_has_happened(world, changed, briefed):
    world.agent("a1", CALLBACK, report=f"{CALLBACK} hard-codes its target.", age=900)
    world.agent("a2", CALLBACK, prompt=PROMPT, age=300)
    world.session(age=changed).edit(CALLBACK, "'/'", "next")
    assert world.json("report")["briefings"]["tasks"] == briefed


def test_the_cost_model_by_hand():
    read = Reading(0, "a", 1, [], 4000)
    turns = [
        Turn(0, cache_write=1000, recorded_output=10, calls=1),
        Turn(0, cache_read=1000, cache_write=1000, recorded_output=20),
    ]
    trace, old, prices = Trace("x" * 400, turns, [[read], []]), Usage(context=5000), Prices()

    assert cost.fresh(trace, prices) == (1250 + 50) + (100 + 1250 + 100)
    assert cost.resumed(trace, old, 60, lambda _: True, prices) == 500 + 125 + 100
    assert cost.resumed(trace, old, 600, lambda _: True, prices) == 6250 + 125 + 100
    assert cost.resumed(trace, old, 60, lambda _: False, prices) == (500 + 125 + 50) + (
        510 + 1250 + 100
    )


@pytest.mark.parametrize(
    ("shares", "tasks", "caveat"), [(["0", "0.5", "0.5"], 80, False), (["0", "1"], 120, True)]
)
def test_the_holdout_compares_recorded_usage_once_there_are_enough_tasks(
    world, shares, tasks, caveat
):
    world.agent("a1", CALLBACK, report=f"{CALLBACK} hard-codes its target.")
    assert world.json("report")["holdout"]["verdict"].startswith("Too few tasks")
    session = world.session()
    for share in shares * (120 // len(shares)):
        agent = session.spawn(PROMPT, "Work")
        call_id = json.loads(agent.path.with_suffix(".meta.json").read_text())["toolUseId"]
        event = {"tool_name": "Agent", "tool_use_id": call_id, "tool_input": {"prompt": PROMPT}}
        os.environ["SUBAGENT_HOLDOUT"] = share
        if not world.hook(event):
            agent.read(SESSION)
        session.collect(agent, "Worked.")

    trial = world.json("report")["holdout"]
    assert trial["briefed"] + trial["withheld"] == tasks
    assert trial["turns"] == {"briefed": 1, "withheld": 2, "difference": -1, "interval": [-1, -1]}
    assert trial["verdict"].startswith("Briefed agents used fewer tokens.")
    assert ("not drawn at random" in trial["verdict"]) == caveat
    assert "95% interval" in world.run("report").stdout


def test_the_long_cache_costs_double_and_a_placeholder_count_of_output_is_estimated(world):
    def record(line):
        if line["type"] == "assistant":
            long = {"ephemeral_1h_input_tokens": 1000}
            usage = {"cache_creation_input_tokens": 1000, "cache_creation": long}
            line["message"]["usage"] = usage | {"output_tokens": 1}

    rewrite(world.agent("a1", report="word " * 4000).path, record)
    assert world.json("report")["policies"]["never_resume"]["estimated_cost"] == 2000 + 5 * 5000
