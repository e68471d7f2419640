import json
import re
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.claude import answers, everything_said, ours
from tests.support.scripted_model import text_of
from tests.support.world import CALLBACK, SESSION

REPORT = (
    f"- {CALLBACK} redirects to a hard-coded target.\n- {SESSION} expires sessions after 900 s."
)
ASK = ours("route_task", task="More of it", files=[CALLBACK, SESSION])


def finder(claude):
    return [[claude.read(CALLBACK), claude.read(SESSION)], REPORT]


def needs(claude, version, what):
    if claude.version < version:
        pytest.skip(f"{what} is tested only on later clients")


def with_resuming(claude):
    is_gated = (2, 1, 77) <= claude.version < (2, 1, 186)
    return {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"} if is_gated else {}


def prompt_of_a_new_subagent(claude):
    spawn = claude.spawn(f"[[NEXT]] Look at {CALLBACK} and {SESSION}.", "Look again")
    model = claude.play({"MAIN": [spawn], "NEXT": ["Looked."]})
    return text_of(model.requests["NEXT"][0]["messages"][0])


def test_following_next_step_resumes_a_small_agent_that_has_just_finished(world, claude):
    needs(claude, (2, 0, 28), "resuming")
    world.run("setup")
    continued = []

    def load_tool(request):
        world.write(SESSION, "export const maxAge = 60;\n")
        step = answers(request, "route_task")[0]["next_step"]
        query = re.search(r'ToolSearch\({query: "(.*?)"', step)
        return ("ToolSearch", {"query": query[1]}) if query else ASK

    def follow(request):
        step = answers(request, "route_task")[0]["next_step"]
        tool, fields = re.match(r"Call (\w+)\({(.*?)}\)", step).groups()
        fields = fields.replace("<the task>", '"Go on."').replace("<a few words>", '"Go on"')
        return tool, json.loads("{" + re.sub(r"(\w+): ", r'"\1": ', fields) + "}")

    def wait(_):
        deadline = time.monotonic() + 60
        while not continued and time.monotonic() < deadline:
            time.sleep(0.05)
        return "Over."

    model = claude.play(
        {
            "MAIN": [claude.spawn("[[FINDER]] Find"), ASK, load_tool, follow, wait],
            "FINDER": [*finder(claude), lambda request: continued.append(request) or "Went on."],
        },
        **with_resuming(claude),
    )

    advice = answers(model.requests["MAIN"][-1], "route_task")[0]
    assert advice["via"] == "resume", advice["reason"]
    assert "If resuming fails, call get_context" in advice["next_step"]
    heard = everything_said(continued[0])
    assert "hard-coded target" in heard
    assert "Go on." in heard
    if claude.version > (2, 1, 55):
        assert f"changed since you saw them: {SESSION} (line 1)" in heard


def test_a_resume_is_advised_only_if_the_client_offers_a_tool_for_it(world, claude):
    world.run("setup")
    model = claude.play({"MAIN": [claude.spawn("[[FINDER]] Find"), ASK], "FINDER": finder(claude)})

    request = model.requests["MAIN"][-1]
    tools = request["tools"]
    can = any(
        t["name"] == "SendMessage" or "resume" in t["input_schema"].get("properties", {})
        for t in tools
    )
    can |= "SendMessage" in everything_said(model.requests["MAIN"][0])  # the deferred tools
    assert answers(request, "route_task")[0]["via"] == ("resume" if can else "brief")


def test_an_agent_is_found_with_its_report_the_instant_it_has_returned(world, claude):
    world.run("setup")
    scripts = {"MAIN": []}
    for number in range(8):
        name = world.write(f"file{number}.txt", "text\n").name
        scripts[f"SUB{number}"] = [claude.read(name), f"Marker{number} is the report."]
        scripts["MAIN"] += [
            claude.spawn(f"[[SUB{number}]] Read"),
            ours("recall", query=f"Marker{number}"),
        ]
    model = claude.play(scripts)

    found = [
        [hit["text"] for hit in a["results"]] for a in answers(model.requests["MAIN"][-1], "recall")
    ]
    assert found == [[f"Marker{number} is the report."] for number in range(8)]


def test_a_new_session_is_told_to_brief(world, claude):
    world.run("setup")
    claude.play({"MAIN": [claude.spawn("[[FINDER]] Find")], "FINDER": finder(claude)})
    model = claude.play({"MAIN": [ASK]})

    [advice] = answers(model.requests["MAIN"][-1], "route_task")
    assert advice["via"] == "brief"
    assert "another session" in advice["reason"]


def test_after_clear_the_same_server_is_told_to_brief(world, claude):
    needs(claude, (2, 1, 176), "/clear")
    world.run("setup")
    scripts = {
        "MAIN": [claude.spawn("[[FINDER]] Find"), ASK],
        "FINDER": finder(claude),
        "LATER": [ASK],
    }
    model = claude.play(
        scripts, prompts=["[[MAIN]] Go.", "/clear", "[[LATER]] Go."], **with_resuming(claude)
    )

    [before] = answers(model.requests["MAIN"][-1], "route_task")
    [after] = answers(model.requests["LATER"][-1], "route_task")
    assert (before["via"], after["via"]) == ("resume", "brief")
    assert "another session" in after["reason"]


def test_a_new_sessions_subagent_receives_only_the_findings_that_still_hold(world, claude):
    needs(claude, (2, 1, 56), "briefing")
    world.run("setup")
    claude.play({"MAIN": [claude.spawn("[[FINDER]] Find")], "FINDER": finder(claude)})
    [first] = world.ids()

    prompt = prompt_of_a_new_subagent(claude)
    assert "hard-coded target" in prompt
    assert "after 900 s" in prompt

    world.write(CALLBACK, "changed\n")
    prompt = prompt_of_a_new_subagent(claude)
    assert "hard-coded target" not in prompt
    assert "after 900 s" in prompt
    assert f"left out: {CALLBACK}" in prompt
    assert {hit["agent_id"] for hit in world.call("recall", query="expires")["results"]} == {first}
    assert world.json("briefings")["total"] == 2


@pytest.mark.parametrize("fault", ["corrupt", "locked", "deleted"])
def test_the_spawn_goes_ahead_unchanged_whatever_is_broken(world, claude, fault):
    world.run("setup")
    claude.do("mcp", "remove", "subagent-reuse", "--scope", "user")  # It would repair the index.
    world.agent("a1", CALLBACK, SESSION, report=REPORT)
    world.ids()
    with closing(sqlite3.connect(world.data / "index.db")) as connection:
        if fault == "corrupt":
            (world.data / "index.db").write_bytes(b"junk" * 5000)
        elif fault == "locked":
            connection.execute("BEGIN EXCLUSIVE")
        else:
            world.settings.write_text(world.settings.read_text().replace("python", "gone"))
        prompt = prompt_of_a_new_subagent(claude)

    assert f"Look at {CALLBACK} and {SESSION}." in prompt
    assert "prior-work" not in prompt


def test_forks_nested_agents_and_agents_in_worktrees_are_found(world, claude):
    needs(claude, (99,), "forking")
    world.commit()
    claude.play(
        {
            "MAIN": [
                claude.spawn("[[OUTER]] Delegate", "Outer"),
                claude.spawn("[[ALONE]] Work apart", "Alone", isolation="worktree"),
            ],
            "OUTER": [claude.spawn("[[INNER]] Read", "Inner"), "Delegated."],
            "INNER": [claude.read(SESSION), "Read it."],
            "ALONE": [("Read", {"file_path": CALLBACK}), "Read it apart."],
        }
    )
    fork = claude.spawn("Carry on", "Fork", subagent_type="fork")
    claude.play({"MAIN": [fork]}, CLAUDE_CODE_FORK_SUBAGENT="1")

    found = {a["description"]: a["agent_id"] for a in world.call("list_agents")["agents"]}
    assert {name: world.statuses(agent_id) for name, agent_id in found.items()} == {
        "Outer": {},
        "Inner": {SESSION: "fresh"},
        "Alone": {CALLBACK: "fresh"},
        "Fork": {},
    }
    assert world.context(found["Fork"])["task"] == "Carry on"
