import json
import re
import time

from tests.support.claude import answers, everything_said, ours
from tests.support.world import CALLBACK, SESSION

REPORT = (
    f"- {CALLBACK} redirects to a hard-coded target.\n- {SESSION} expires sessions after 900 s."
)
ASK = ours("route_task", task="More of it", files=[CALLBACK, SESSION])


def finder(claude):
    return [[claude.read(CALLBACK), claude.read(SESSION)], REPORT]


def test_following_next_step_resumes_a_small_agent_that_has_just_finished(world, claude):
    claude.needs((2, 0, 28), "resuming")
    world.run("setup")
    continued = []

    def load_tool(request):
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
        **claude.resuming,
    )

    advice = answers(model.requests["MAIN"][-1], "route_task")[0]
    assert advice["via"] == "resume", advice["reason"]
    assert "If resuming fails, call get_context" in advice["next_step"]
    heard = everything_said(continued[0])
    assert "hard-coded target" in heard
    assert "Go on." in heard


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
    claude.needs((2, 1, 176), "/clear")
    world.run("setup")
    scripts = {
        "MAIN": [claude.spawn("[[FINDER]] Find"), ASK],
        "FINDER": finder(claude),
        "LATER": [ASK],
    }
    model = claude.play(
        scripts, prompts=["[[MAIN]] Go.", "/clear", "[[LATER]] Go."], **claude.resuming
    )

    [before] = answers(model.requests["MAIN"][-1], "route_task")
    [after] = answers(model.requests["LATER"][-1], "route_task")
    assert (before["via"], after["via"]) == ("resume", "brief")
    assert "another session" in after["reason"]


def test_a_report_that_is_sent_as_a_message_is_the_summary(world, claude):
    claude.needs((99,), "sending a report")
    sent = ("SendMessage", {"to": "main", "summary": "Report", "message": REPORT})
    steps = [finder(claude)[0], ("ToolSearch", {"query": "select:SendMessage"}), sent, "Sent it."]
    claude.play({"MAIN": [claude.spawn("[[FINDER]] Find")], "FINDER": steps})
    assert world.context(*world.ids())["summary"] == REPORT


def test_forks_nested_agents_and_agents_in_worktrees_are_found(world, claude):
    claude.needs((99,), "forking")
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
