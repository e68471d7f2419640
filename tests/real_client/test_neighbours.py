import json
import shutil
import sys

import pytest

from tests.support.claude import ROOT, answers, results
from tests.support.scripted_model import text_of
from tests.support.world import CALLBACK, SESSION, posix_only

OTHER_SERVER = """
from mcp.server import MCPServer
server = MCPServer("other")
server.tool(name="greet", structured_output=False)(lambda: "hello from the other server")
server.run()
"""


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
    market = world.folder / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, market / folder)
    program = world.home / "bin" / "subagent-reuse"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m subagent_reuse "$@"\n')
    program.chmod(0o755)
    claude.do("plugin", "validate", str(market))
    claude.do("plugin", "marketplace", "add", str(market))
    claude.do("plugin", "install", "subagent-reuse@subagent-reuse")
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
