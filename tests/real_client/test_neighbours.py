import json
import shutil
import sys

import pytest

from subagent_reuse.briefing.advice import TEXTS
from subagent_reuse.transcripts.claude.versions import FIRST_WITH_BRIEFINGS
from tests.install import places, released
from tests.support.claude import ROOT, answers, everything_said, ours, results
from tests.support.world import SESSION, posix_only

OTHER_SERVER = """
from mcp.server import MCPServer
server = MCPServer("other")
server.tool(name="greet", structured_output=False)(lambda: "hello from the other server")
server.run()
"""


def add_plugin(world, claude):
    program = world.home / "bin" / "subagent-reuse"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m subagent_reuse "$@"\n')
    program.chmod(0o755)
    market = world.folder / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, market / folder)
    claude.do("plugin", "validate", str(market))
    claude.do("plugin", "marketplace", "add", str(market))
    claude.do("plugin", "install", "subagent-reuse@subagent-reuse")


def is_briefed(claude):
    return TEXTS["editing"] in claude.told()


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
    claude.needs(FIRST_WITH_BRIEFINGS, "briefing")
    add_plugin(world, claude)
    if also_set_up:
        world.run("setup")
    places.learn(world)

    server = "mcp__plugin_subagent-reuse_subagent-reuse"
    ask = (f"{server}__route_task", {"task": f"Change {SESSION}"})
    scripts = {"MAIN": [ask, claude.spawn(f"[[SUB]] Change {SESSION}")], "SUB": ["Went."]}
    model = claude.play(scripts, allow=server)

    assert answers(model.requests["MAIN"][-1], "route_task")[0]["agent_id"] == "a1"
    assert everything_said(model.requests["SUB"][0]).count("after 900 s") == 1
    assert world.json("briefings")["total"] == 1
    checks = world.json("doctor", code=0 if also_set_up else 1)["checks"]
    assert "The plugin is enabled." in [check["detail"] for check in checks]


@pytest.mark.parametrize("scope", ["user", "project", "local"])
def test_each_scope_briefs_where_it_applies_until_uninstall(world, claude, scope):
    claude.needs(FIRST_WITH_BRIEFINGS, "briefing")
    world.run("setup", "--scope", scope)
    assert is_briefed(claude)
    project, world.project = world.project, world.folder / "other"
    world.project.mkdir()
    assert is_briefed(claude) == (scope == "user")

    world.project = project
    world.run("uninstall")
    assert not is_briefed(claude)
    assert list(world.settings.parent.glob("[ps]*/**/subagent-reuse*")) == []


@posix_only
@pytest.mark.parametrize("for_old_client", [False, True])
@pytest.mark.parametrize("scope", ["user", "project", "local"])
def test_what_version_0_1_set_up_goes_on_briefing(world, claude, scope, for_old_client):
    claude.needs(FIRST_WITH_BRIEFINGS, "briefing")
    released.second_setup(world, claude, scope, for_old_client=for_old_client)
    assert claude.told().count(TEXTS["editing"]) == 1
    world.run("setup")  # which leaves another scope's entries as they are
    assert claude.told().count(TEXTS["editing"]) == 1


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ({"disableAllHooks": True}, "briefings"),
        ({"enabledPlugins": {"subagent-reuse-start@skills-dir": False}}, "briefings"),
        ({"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}, "briefings"),
        ({"allowedMcpServers": [{"serverName": "theirs"}]}, "registration"),
        ({"deniedMcpServers": [{"serverName": "subagent-reuse"}]}, "registration"),
    ],
)
def test_doctor_names_the_part_that_a_setting_turns_off(world, claude, settings, part):
    claude.needs((99,), "this setting")
    world.run("setup")
    places.merge_into(world.settings, **settings)
    model = claude.play({"MAIN": [claude.spawn("[[SUB]] Go")], "SUB": ["Went."]})
    works = {
        "briefings": TEXTS["editing"] in everything_said(model.requests["SUB"][0]),
        "registration": "mcp__subagent-reuse__recall" in str(model.requests["MAIN"][-1]),
    }
    assert (works[part], list(places.faults(world, code=1))) == (False, [part])


@posix_only
def test_a_projects_modules_on_pythonpath_are_not_run(world, claude):
    world.run("setup")
    mark = places.plant(world, places.EARLY + places.LATE)
    scripts = {"MAIN": [claude.spawn("[[SUB]] Go"), ours("list_agents")], "SUB": ["Went."]}
    model = claude.play(scripts, PYTHONPATH=".")
    assert answers(model.requests["MAIN"][-1], "list_agents")[0]["total"] == 1
    assert not mark.exists()
