import json
import re
import shlex
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from tests.support.claude import answers, everything_said, ours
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


def prompt_of_a_new_subagent(claude, task=f"Look at {CALLBACK} and {SESSION}."):
    spawn = claude.spawn(f"[[NEXT]] {task}", "Look again")
    model = claude.play({"MAIN": [spawn], "NEXT": ["Looked."]})
    return everything_said(model.requests["NEXT"][0])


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
    needs(claude, (2, 0, 43), "briefing")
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
    assert {hit["agent_id"] for hit in world.call("recall", query="expires")["results"]} == {first}
    assert world.json("briefings")["total"] == 2


def test_a_finding_follows_its_function_and_ends_with_a_constant_that_it_uses(world, claude):
    needs(claude, (2, 0, 43), "briefing")
    tax = "from rates import RATE\n\n\ndef vat(net):\n    return net * RATE\n"
    world.write("tax.py", tax)
    world.write("rates.py", "RATE = 0.2\n")
    world.run("setup")
    finding = "`vat()` in tax.py:{} charges a fifth of the net price."
    steps = [[claude.read("tax.py"), claude.read("rates.py")], finding.format("4-5")]
    claude.play({"MAIN": [claude.spawn("[[FINDER]] Find")], "FINDER": steps})

    world.write("tax.py", f"import os\nimport sys\n\n{tax}")
    task = "What does vat() in tax.py charge?"
    assert finding.format("7-8") in prompt_of_a_new_subagent(claude, task)
    world.write("rates.py", "RATE = 0.25\n")
    assert "a fifth" not in prompt_of_a_new_subagent(claude, task)


@pytest.mark.parametrize("pause", [0, 1])
def test_another_hooks_change_stands_and_the_agent_is_briefed_at_its_start(world, claude, pause):
    needs(claude, (2, 1, 176), "changing a call")
    script = world.folder / "haiku.py"
    script.write_text(
        f"import json, sys, time; given = json.load(sys.stdin)['tool_input']; time.sleep({pause})\n"
        "output = {'hookEventName': 'PreToolUse', 'updatedInput': given | {'model': 'haiku'}}\n"
        "print(json.dumps({'hookSpecificOutput': output}))"
    )
    theirs = {"type": "command", "command": shlex.join([sys.executable, str(script)])}
    world.agent("a1", CALLBACK, SESSION, report=REPORT)
    world.settings.write_text(
        json.dumps({"hooks": {"PreToolUse": [{"matcher": "Agent", "hooks": [theirs]}]}})
    )
    world.run("setup")

    spawn = claude.spawn(f"[[NEXT]] Look at {CALLBACK}.", "Look again")
    [request] = claude.play({"MAIN": [spawn], "NEXT": ["Looked."]}).requests["NEXT"]
    assert "haiku" in request["model"]
    assert everything_said(request).count("hard-coded target") == 1
    [entry] = world.json("briefings")["briefings"]
    assert (entry["via"], entry["delivered"]) == ("start", True)
    assert "at SubagentStart, because another hook" in world.run("doctor").stdout


def test_a_report_that_is_sent_as_a_message_is_the_summary(world, claude):
    needs(claude, (99,), "sending a report")
    sent = ("SendMessage", {"to": "main", "summary": "Report", "message": REPORT})
    steps = [finder(claude)[0], ("ToolSearch", {"query": "select:SendMessage"}), sent, "Sent it."]
    claude.play({"MAIN": [claude.spawn("[[FINDER]] Find")], "FINDER": steps})
    assert world.context(*world.ids())["summary"] == REPORT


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
