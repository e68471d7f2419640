"""What holds for the histories of both OpenCode and Codex."""

import json
import re
import subprocess
import sys

import pytest

from subagent_reuse.transcripts import enabled_clients
from tests.support.recorders import (
    CodexRecorder,
    OpenCode2Recorder,
    OpenCodeRecorder,
    new_agent,
    new_session,
)
from tests.support.world import CALLBACK, SESSION, SHOP, tick

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
each_client = pytest.mark.parametrize("kind", [OpenCodeRecorder, OpenCode2Recorder, CodexRecorder])
TASK = "Find where the login callback redirects the user"
ZEBRA = f"{SESSION}:1 sets the zebra age."


def verdicts(world, query="root path"):
    return [hit["status"] for hit in world.recall(query)]


@each_client
def test_an_agent_is_listed_with_its_client_and_its_finding_ends_with_the_code(world, kind):
    own = new_agent(world, kind).read(CALLBACK).say(REPORT)
    [listed] = world.call("list_agents")["agents"]
    assert (listed["client"], listed["description"]) == (kind.name, "find redirect")
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "fresh"}, ["current"])
    assert world.json("scan", "--all-projects")["agents"] == 1
    world.write(CALLBACK, SHOP[CALLBACK].replace("'/'", "'/home'"))
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "stale"}, ["stale"])


@each_client
def test_a_history_is_not_read_until_its_client_is_set_up(world, kind):
    kind.new_session(world.home, world.project).spawn("Go.", "x").read(CALLBACK).say(REPORT)
    assert world.ids() == []


@each_client
def test_edits_are_replayed(world, kind):
    own = new_agent(world, kind).read(CALLBACK).edit(CALLBACK, "'/'", "'/home'").say("Changed.")
    assert world.files(own.id)[CALLBACK] == {"status": "fresh", "modified": True}


@each_client
def test_a_forked_conversation_does_not_repeat_its_findings(world, kind):
    new_session(world, kind).read(CALLBACK).say(REPORT).fork().prompt("And?").say("Hm.")
    assert verdicts(world) == ["current"]


@each_client
@pytest.mark.parametrize(
    "text", ["\n\n\nA = 1\nB = 2\nC = 3\nD = 4\nE = 5", "\r\n\r\n\r\nA = 1\r\n"]
)
def test_blank_first_lines_and_any_ending_leave_cited_lines_right(world, kind, text):
    world.write("odd.py", text)
    own = new_agent(world, kind).read("odd.py").say("odd.py:4 holds the zebra count.")
    assert (world.statuses(own.id), verdicts(world, "zebra")) == ({"odd.py": "fresh"}, ["current"])
    world.write("odd.py", text.replace("A = 1", "A = 9"))
    assert verdicts(world, "zebra") == ["stale"]


@each_client
def test_claude_code_is_briefed_without_a_scan_and_never_told_to_resume(world, kind):
    agent = new_session(world, kind).spawn(TASK, TASK)  # Only its name tells a Codex task.
    agent.read(CALLBACK).say(REPORT)
    assert REPORT in world.briefing(TASK)
    routed = world.route_from(world.session(), CALLBACK)
    assert (routed["via"], "another client" in routed["reason"]) == ("brief", True)


@each_client
def test_a_main_conversation_is_learnt_without_what_the_person_typed(world, kind):
    main = new_session(world, kind).prompt("My unicorn asks.").read(CALLBACK).say("Hm.")
    assert verdicts(world) == []
    main.prompt("And?").say(REPORT)
    assert verdicts(world) == ["current"]
    main.compact().prompt("More.").read(SESSION).say(ZEBRA)
    assert (verdicts(world), verdicts(world, "zebra"), world.ids()) == (
        ["current"],
        ["current"],
        [],
    )
    assert b"unicorn" not in world.stored()


@each_client
def test_an_answer_is_kept_when_a_notification_wakes_the_conversation(world, kind):
    new_session(world, kind).prompt("Go.").read(CALLBACK).say(REPORT).notify().say("Noted.")
    assert verdicts(world) == ["current"]


def keep_json_files(world):
    database = OpenCodeRecorder.storage(world.home)
    enabled_clients.put(str(world.data), "opencode", str(database))
    (database.parent / "storage" / "session").mkdir(parents=True)


def rename_table(kind, table):
    return lambda world: new_session(world, kind).database.execute(
        f"ALTER TABLE {table} RENAME TO x"
    )


def spoil_the_database(world):
    new_session(world, OpenCodeRecorder).database.close()
    OpenCodeRecorder.storage(world.home).write_bytes(b"not a database" * 100)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (rename_table(OpenCodeRecorder, "part"), "OpenCode's storage, without part.data"),
        (rename_table(OpenCode2Recorder, "session_v2"), "OpenCode's storage, without session_v2"),
        (keep_json_files, "JSON storage of an older OpenCode"),
        (spoil_the_database, "file is not a database"),
        (lambda world: new_session(world, OpenCode2Recorder, version="3.0.0"), "OpenCode 3.0.0"),
        (lambda world: new_session(world, CodexRecorder, history_mode="new"), "history_mode new"),
        (lambda world: new_session(world, CodexRecorder, id=7), "an unknown Codex format"),
    ],
)
def test_unknown_storage_is_named_and_stops_no_other_client(world, make, named):
    make(world)
    world.agent("a1", CALLBACK, report=REPORT, prompt=TASK)
    assert world.ids() == ["a1"]
    assert REPORT in world.briefing(TASK)
    assert [named in fault for fault in world.json("scan")["skipped"]] == [True]
    checks = world.json("doctor", code=1)["checks"]  # Claude Code itself is not set up.
    assert [check["status"] != "ok" for check in checks if named in check["detail"]] == [True]


def test_claude_codes_hook_imports_no_other_clients_reader(world):
    world.agent("a1", CALLBACK, report=REPORT, prompt=TASK)
    code = (  # Without the hook's deadline, which a busy machine can miss.
        "import os, sys, time; from subagent_reuse import hook;"
        "print(hook.answer(sys.stdin.buffer.read(), os.environ, time.monotonic() + 60))"
    )
    command, event = [sys.executable, "-X", "importtime", "-c", code], world.launch(TASK)
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    assert ("root path" in done.stdout, "transcripts.claude" in done.stderr) == (True, True)
    others = r"codex|opencode\.(?!deny_rules)|tomlkit|transcripts\.(?:threads|patches)"
    assert re.findall(others, done.stderr) == []


def test_the_demo_opens_nothing_in_the_home_whatever_is_set_up(world):
    for kind in (OpenCodeRecorder, CodexRecorder):
        new_agent(world, kind).read(CALLBACK).say(REPORT)
    world.agent("a1", CALLBACK, report=REPORT)
    code = """
import os, runpy, sys
def note(event, arguments):
    if event in ("open", "os.scandir", "os.listdir", "sqlite3.connect"):
        print(arguments[0], file=sys.stderr)
sys.addaudithook(note)
runpy.run_module("subagent_reuse", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert (done.returncode, "index.db" in done.stderr) == (0, True)
    assert [line for line in done.stderr.splitlines() if str(world.home) in line] == []


@each_client
def test_a_command_that_did_not_succeed_may_have_shown_its_files(world, kind):
    agent, command = new_agent(world, kind).read(CALLBACK), f"cat {SESSION} missing.ts"
    tick()
    if kind is CodexRecorder:
        agent.shell(command, SHOP[SESSION], exit_code=1)
    else:
        agent.tool("bash", {"command": command}, SHOP[SESSION])
    agent.say(REPORT)
    assert [finding["status"] for finding in world.findings()] == ["current"]
    tick()
    world.write(SESSION, "changed\n")
    assert [finding["status"] for finding in world.findings()] == ["unverified"]
