import json
import shutil
import subprocess
import sys

import pytest

from tests.install import places
from tests.support.claude import ROOT, answers, everything_said, ours, results
from tests.support.scripted_model import text_of
from tests.support.world import CALLBACK, SESSION, posix_only

OTHER_SERVER = """
from mcp.server import MCPServer
server = MCPServer("other")
server.tool(name="greet", structured_output=False)(lambda: "hello from the other server")
server.run()
"""
# Stands between the client and the hook: it keeps each event, and answers SubagentStart itself.
WITNESS = """#!/bin/sh
case "$*" in *hook) ;; *) exec "{python}" -I -m subagent_reuse ;; esac
event=$(cat)
printf '%s\\n' "$event" >>"{log}"
case $event in *SubagentStart*) echo '{reply}' ;; esac
"""


def witness(world, path, words):
    output = {"hookEventName": "SubagentStart", "additionalContext": words}
    reply = json.dumps({"hookSpecificOutput": output})
    path.unlink(missing_ok=True)
    path.write_text(WITNESS.format(python=sys.executable, log=world.folder / "events", reply=reply))
    path.chmod(0o755)


def events(world):
    """Take the events of the test's spawn. Some clients also start agents to warm up."""
    lines = (world.folder / "events").read_text().splitlines()
    (world.folder / "events").unlink()
    return [json.loads(line)["hook_event_name"] for line in lines if "general-purpose" in line]


def add_plugin(world, claude):
    market = world.folder / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, market / folder)
    claude.do("plugin", "validate", str(market))
    claude.do("plugin", "marketplace", "add", str(market))
    claude.do("plugin", "install", "subagent-reuse@subagent-reuse")


def first_request(claude):
    model = claude.play({"MAIN": [claude.spawn("[[SUB]] Go")], "SUB": ["Went."]})
    return everything_said(model.requests["SUB"][0])


def needs_the_event(claude):
    if claude.version < (2, 0, 43):
        pytest.skip("this client has no SubagentStart event")


@posix_only
def test_a_users_deny_rules_hooks_and_servers_still_work_after_setup(world, claude):
    mark = world.folder / "their hook ran"
    hook = {"matcher": "Task|Agent", "hooks": [{"type": "command", "command": f"touch '{mark}'"}]}
    rules = {"deny": ["Read(./secret.txt)"], "allow": ["mcp__other__greet"]}
    world.settings.parent.mkdir()
    world.settings.write_text(json.dumps({"permissions": rules, "hooks": {"PreToolUse": [hook]}}))
    world.write("secret.txt", "hunter2\n")
    other = {"command": sys.executable, "args": ["-c", OTHER_SERVER], "alwaysLoad": True}
    claude.do("mcp", "add-json", "--scope", "user", "other", json.dumps(other))
    world.run("setup")

    steps = [claude.read("secret.txt"), claude.spawn("[[SUB]] Go"), ("mcp__other__greet", {})]
    model = claude.play(
        {"MAIN": [*steps, ("mcp__subagent-reuse__list_agents", {})], "SUB": ["Went."]}
    )

    last = model.requests["MAIN"][-1]
    assert "denied" in results(last, "Read")[0]
    assert "hunter2" not in str(last)
    assert mark.exists()
    assert "hello from the other server" in results(last, "greet")[0]
    assert answers(last, "list_agents")[0]["total"] == 1


@posix_only
@pytest.mark.parametrize("also_set_up", [False, True])
def test_the_plugin_serves_and_briefs_once(world, claude, also_set_up):
    if claude.version < (2, 1, 176):
        pytest.skip("this client has no way for a hook to change a prompt")
    program = world.home / "bin" / "subagent-reuse"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m subagent_reuse "$@"\n')
    program.chmod(0o755)
    add_plugin(world, claude)
    if also_set_up:
        world.run("setup")
    world.agent("a1", CALLBACK, SESSION, report=f"{SESSION} expires sessions after 900 s.")

    server = "mcp__plugin_subagent-reuse_subagent-reuse"
    ask = (f"{server}__route_task", {"task": f"Change {SESSION}"})
    scripts = {"MAIN": [ask, claude.spawn(f"[[SUB]] Change {SESSION}")], "SUB": ["Went."]}
    model = claude.play(scripts, allow=server)

    assert answers(model.requests["MAIN"][-1], "route_task")[0]["agent_id"] == "a1"
    assert text_of(model.requests["SUB"][0]["messages"][0]).count("after 900 s") == 1
    assert world.json("briefings")["total"] == 1
    checks = world.json("doctor", code=0 if also_set_up else 1)["checks"]
    assert "The plugin is enabled." in [check["detail"] for check in checks]


@posix_only
@pytest.mark.parametrize("scope", ["user", "local"])
def test_the_hook_runs_as_a_subagent_starts_until_uninstall(world, claude, scope):
    needs_the_event(claude)
    world.settings.parent.mkdir()
    world.settings.write_text(before := '{\n\t"permissions": {"deny": ["WebFetch"]}\n}')
    for name in ("first", "moved"):  # Old clients keep a copy of the plugin.
        python = places.make_venv(world.folder / name)
        subprocess.run([python, "-m", "subagent_reuse", "setup", "--scope", scope], check=True)
        witness(world, python, f"From the {name} hook.")
        assert f"From the {name} hook." in first_request(claude)
        assert events(world) == ["PreToolUse", "SubagentStart"]

    world.run("uninstall")
    assert world.settings.read_text() == before
    plugins = world.settings.with_name("plugins")
    assert [*plugins.rglob("subagent-reuse*"), *plugins.glob("*_*s.json")] == []
    assert not world.settings.with_name("skills").exists()
    assert not (world.project / ".claude" / "settings.local.json").exists()
    assert "From the" not in first_request(claude)


@posix_only
def test_a_spawn_goes_ahead_when_the_hook_is_gone_as_a_subagent_starts(world, claude):
    needs_the_event(claude)
    python = places.make_venv(world.folder / "env")
    subprocess.run([python, "-m", "subagent_reuse", "setup"], check=True)
    shutil.rmtree(world.folder / "env")
    assert "[[SUB]] Go" in first_request(claude)


@posix_only
def test_our_plugins_hook_runs_as_a_subagent_starts(world, claude):
    needs_the_event(claude)
    witness(world, world.home / "bin" / "subagent-reuse", "From the hook.")
    add_plugin(world, claude)
    assert "From the hook." in first_request(claude)
    assert events(world) == ["PreToolUse", "SubagentStart"]


@posix_only
def test_deny_rules_hold_in_a_home_that_was_set_up_for_an_old_client(world, claude):
    world.settings.parent.mkdir()
    world.settings.write_text(json.dumps({"permissions": {"deny": ["Read(./secret.txt)"]}}))
    world.write("secret.txt", "hunter2\n")
    script = world.home / "bin" / "claude"
    script.write_text(
        script.read_text().replace("\n", '\n[ "$1" = --version ] && exec echo 2.1.55\n', 1)
    )
    assert "as a marketplace" in world.run("setup").stdout

    steps = [claude.read("secret.txt"), claude.spawn("[[SUB]] Go")]
    last = claude.play({"MAIN": steps, "SUB": ["Went."]}).requests["MAIN"][-1]
    assert "denied" in results(last, "Read")[0]
    assert "hunter2" not in str(last)
    assert "Went." in everything_said(last)


@posix_only
def test_a_projects_modules_on_pythonpath_are_not_run(world, claude):
    world.run("setup")
    mark = places.plant(world, places.EARLY + places.LATE)
    scripts = {"MAIN": [claude.spawn("[[SUB]] Go"), ours("list_agents")], "SUB": ["Went."]}
    model = claude.play(scripts, PYTHONPATH=".")
    assert answers(model.requests["MAIN"][-1], "list_agents")[0]["total"] == 1
    assert not mark.exists()
