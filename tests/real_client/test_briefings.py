import json
import re
import shlex
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from subagent_reuse.briefing.advice import TEXTS
from subagent_reuse.transcripts.claude.versions import FIRST_WITH_BRIEFINGS
from tests.install import places
from tests.support.claude import everything_said, results
from tests.support.world import CALLBACK, INVOICE, SESSION, posix_only

# For each explorer: its task, the file that it reads, and what it reports.
WORK = {
    "LOGIN": (
        f"Find out where the login callback in {CALLBACK} sends the user afterwards.",
        CALLBACK,
        f"{CALLBACK} always redirects to the root path.",
    ),
    "EXPIRY": (
        f"Explain how long a session lasts before it expires, according to {SESSION}.",
        SESSION,
        f"{SESSION} expires sessions after 900 seconds.",
    ),
    "TOTALS": (
        f"Describe which starting amount an invoice total has in {INVOICE}.",
        INVOICE,
        f"{INVOICE} starts every total at zero.",
    ),
}
MODEL_HOOK = """
import json, sys, time
given = json.load(sys.stdin)["tool_input"]
time.sleep(float(sys.argv[1]))
output = {"hookEventName": "PreToolUse", "updatedInput": given | {"model": "haiku"}}
print(json.dumps({"hookSpecificOutput": output}))
"""


@pytest.fixture(autouse=True)
def _can_be_briefed(claude):
    claude.needs(FIRST_WITH_BRIEFINGS, "briefing")


def explore(claude, name, task, **more):
    return claude.spawn(f"[[{name}]] {task}", name.title(), subagent_type="Explore", **more)


def together(claude, tasks, *, background=True):
    """Start explorers in one reply, and return the first request of each."""
    calls = [explore(claude, *item, run_in_background=background) for item in tasks.items()]
    started = threading.Barrier(len(tasks) + 1, timeout=120)

    def wait(_request):
        started.wait()
        return "Over."

    scripts = {name: [wait if background else "Over."] for name in tasks}
    model = claude.play({"MAIN": [calls, wait if background else "Over."], **scripts})
    return {name: model.requests[name][0] for name in tasks}


def learn(claude):
    scripts = {name: [claude.read(file), report] for name, (_, file, report) in WORK.items()}
    calls = [explore(claude, name, task) for name, (task, *_) in WORK.items()]
    claude.play({"MAIN": calls, **scripts})


def reports_in(text):
    return [name for name, (*_, report) in WORK.items() if report in text]


def test_installing_adds_at_most_800_characters_to_a_request(world, claude):
    """This is the cost to an agent that is not briefed."""
    claude.needs((99,), "deferring tools for a scripted model")
    # On a busy machine the client would add a notice that the server is still connecting.
    patient = {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "30000"}

    def last_requests():
        scripts = {
            "MAIN": [explore(claude, "SUB", "[no-brief] Look.")],
            "SUB": [claude.read(SESSION), "Looked."],
        }
        return [requests[-1] for requests in claude.play(scripts, **patient).requests.values()]

    before = last_requests()
    world.run("setup")
    after = last_requests()
    added = [len(json.dumps(a)) - len(json.dumps(b)) for a, b in zip(after, before, strict=True)]
    print(f"Characters added to a main request and to an explorer's: {added}")
    assert all("mcp__subagent-reuse__recall" in str(request) for request in after)
    assert max(added) <= 800


@posix_only
@pytest.mark.parametrize("hook_pause", [None, 0, 1], ids=["alone", "quick hook", "slow hook"])
def test_three_explorers_in_one_reply_each_get_their_own_findings(world, claude, hook_pause):
    world.run("setup")
    learn(claude)
    if hook_pause is not None:
        command = shlex.join([sys.executable, "-c", MODEL_HOOK, str(hook_pause)])
        theirs = {"matcher": "Agent", "hooks": [{"type": "command", "command": command}]}
        places.merge_into(world.settings, hooks={"PreToolUse": [theirs]})

    tasks = {name: task for name, (task, *_) in WORK.items()}
    for name, request in together(claude, tasks).items():
        assert reports_in(everything_said(request)) == [name]
        assert f"[[{name}]] {tasks[name]}" in [
            block["text"].rstrip("\n") for block in request["messages"][0]["content"]
        ]
        assert hook_pause is None or "haiku" in request["model"]
    logged = world.json("briefings", "-n", 3)["briefings"]
    assert {e["description"]: (reports_in(e["text"]), e["delivered"]) for e in logged} == {
        name.title(): ([name], True) for name in WORK
    }


def test_explorers_that_cannot_be_told_apart_get_advice_and_nobody_elses_findings(world, claude):
    world.run("setup")
    learn(claude)
    tasks = {name: task for name, (task, *_) in WORK.items()}
    for name, request in together(claude, tasks, background=False).items():
        assert TEXTS["balanced"] in everything_said(request)
        assert set(reports_in(everything_said(request))) <= {name}


@pytest.mark.parametrize("background", [True, False])
def test_eight_at_once_with_no_history_all_get_the_advice_and_are_listed(world, claude, background):
    world.run("setup")
    tasks = {f"SUB{number}": f"Look at part {number}." for number in range(8)}
    requests = together(claude, tasks, background=background).values()
    assert [everything_said(request).count(TEXTS["balanced"]) for request in requests] == [1] * 8
    logged = world.json("briefings")["briefings"]
    assert sorted(entry["description"] for entry in logged) == [name.title() for name in tasks]


def test_a_custom_agent_gets_nothing_until_its_type_is_listed(world, claude):
    world.write(".claude/agents/scout.md", "---\nname: scout\ndescription: Scouts.\n---\nScout.\n")
    world.run("setup")
    places.learn(world)
    assert "subagent-reuse, a tool" not in claude.told(f"See {SESSION}", subagent_type="scout")
    places.merge_into(world.settings, env={"SUBAGENT_BRIEF_TYPES": "Explore,scout"})
    told = claude.told(f"See {SESSION}", subagent_type="scout")
    assert (TEXTS["editing"] in told, "after 900 s" in told) == (True, True)


def test_a_resumed_agent_is_told_which_files_changed(world, claude):
    world.run("setup")
    answered = threading.Event()

    def resume(request):
        world.write(SESSION, "export const maxAge = 60;\n")
        [agent_id] = set(re.findall(r"agentId: (\w+)", results(request, "Agent")[0]))
        return "SendMessage", {"to": agent_id, "summary": "Go on", "message": "Go on."}

    def answer(request):
        if "changed since you saw them" in everything_said(request):
            answered.set()
        return "Went on."

    def wait(_request):
        answered.wait(60)
        return "Over."

    load = ("ToolSearch", {"query": "select:SendMessage"})
    reads = [claude.read(CALLBACK), claude.read(SESSION)]
    scripts = {
        "MAIN": [claude.spawn("[[FINDER]] Find"), load, resume, wait],
        "FINDER": [reads, "Found.", answer, answer],
    }
    heard = everything_said(claude.play(scripts, **claude.resuming).requests["FINDER"][-1])
    assert re.findall(r"changed since you saw them: (.*?\))", heard) == [f"{SESSION} (line 1)"]


def test_plan_implement_and_fix_on_the_same_files(world, claude):
    world.run("setup")
    world.note("The mobile app depends on the redirect target.", CALLBACK)
    task, _, plan = WORK["LOGIN"]
    done = f"{CALLBACK} now redirects to the page that the user came from."
    implement = f"Make the login callback in {CALLBACK} send the user back to the earlier page."
    scripts = {
        "MAIN": [
            claude.spawn(f"[[PLAN]] {task}", "Plan", subagent_type="Plan"),
            claude.spawn(f"[[AGAIN]] {task}", "Plan again", subagent_type="Plan"),
            claude.spawn(f"[[IMPLEMENT]] {implement}", "Implement"),
            claude.spawn(f"[[FIX]] {implement}", "Fix"),
            claude.spawn(f"[[LAST]] {task}", "Plan once more", subagent_type="Plan"),
        ],
        "PLAN": [claude.read(CALLBACK), plan],
        "AGAIN": [],
        "IMPLEMENT": [claude.read(CALLBACK), claude.edit(CALLBACK, "'/'", "next"), done],
        "FIX": [],
        "LAST": [],
    }
    requests = claude.play(scripts).requests
    told = {name: everything_said(requests[name][0]) for name in scripts if name != "MAIN"}

    def who_got(text):
        return [name for name in told if text in told[name]]

    assert who_got(TEXTS["balanced"]) == ["PLAN", "AGAIN", "LAST"]
    assert who_got(TEXTS["editing"]) == ["IMPLEMENT", "FIX"]
    assert who_got("The mobile app") == ["PLAN", "AGAIN", "IMPLEMENT"]  # until the file changes
    assert set(who_got(plan)) - {"IMPLEMENT"} == {"AGAIN"}
    assert "FIX" in who_got(done)


@pytest.mark.parametrize("fault", ["corrupt index", "locked index", "no program", "bad variable"])
def test_the_spawn_goes_ahead_whatever_is_broken(world, claude, fault):
    world.run("setup")
    claude.do("mcp", "remove", "subagent-reuse", "--scope", "user")  # It would repair the index.
    places.learn(world)
    manifest = places.start_plugin(world)
    with closing(sqlite3.connect(world.data / "index.db")) as connection:
        if fault == "corrupt index":
            (world.data / "index.db").write_bytes(b"junk" * 5000)
        elif fault == "locked index":
            connection.execute("BEGIN EXCLUSIVE")
        elif fault == "no program":
            manifest.write_text(manifest.read_text().replace("python", "gone"))
        else:
            places.merge_into(world.settings, env={"SUBAGENT_ADVICE": "loose"})
        told = claude.told(f"Look at {SESSION}.")

    assert (f"Look at {SESSION}." in told, "after 900 s" in told) == (True, False)
    assert (TEXTS["editing"] in told) == fault.endswith("index")
