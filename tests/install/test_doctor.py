import json
import os
import sys

import pytest

from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")

ONE_TOOL = """
from mcp.server import MCPServer
server = MCPServer("other")
server.tool(name="recall")(lambda: "")
server.run()
"""


def faults(world, **options):
    checks = world.json("doctor", **options)["checks"]
    return {check["part"]: check for check in checks if check["status"] != "ok"}


def test_before_setup_it_names_the_remedy_and_after_it_all_is_well(world):
    world.agent("a1")
    found = faults(world, code=1)
    assert {part: check["remedy"] for part, check in found.items()} == dict.fromkeys(
        ["registration", "permissions", "hook"], "Run `subagent-reuse setup`."
    )
    world.run("setup")
    parts = [line.split()[:2] for line in world.run("doctor").stdout.splitlines()]
    assert parts == [
        ["ok", part]
        for part in (
            *("client", "registration", "permissions", "hook", "briefings"),
            *("storage", "index", "sqlite"),
        )
    ]


def test_it_reports_damaged_lines_a_deny_rule_and_a_hook_that_cannot_run(world):
    world.run("setup")
    path = world.agent("a1").path
    path.write_bytes(path.read_bytes() + b"junk\n")
    settings = json.loads(world.settings.read_text().replace("python", "gone"))
    settings["permissions"]["deny"] = ["mcp__subagent-reuse__recall"]
    world.settings.write_text(json.dumps(settings))

    found = faults(world, code=1)
    assert f"1 damaged or oversized line skipped, in {path}" in found["index"]["detail"]
    assert "covers recall" in found["permissions"]["detail"]
    assert "does not run" in found["hook"]["detail"]


@posix_only
def test_it_runs_no_command_that_a_projects_files_name(world):
    trap = world.write("python", "#!/bin/sh\ntouch ran\n")
    trap.chmod(0o755)
    entry = {"command": str(trap), "args": ["-I", "-m", "subagent_reuse"]}
    world.write(".mcp.json", json.dumps({"mcpServers": {"subagent-reuse": entry}}))
    hooks = [{"hooks": [{"command": f"{trap} -I -m subagent_reuse hook"}]}]
    world.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": hooks}}))

    assert set(faults(world, code=1)) == {"permissions", "storage"}
    assert not (world.project / "ran").exists()


@posix_only
def test_it_takes_no_variables_from_a_projects_files(world):
    world.run("setup", "--scope", "project")
    servers = json.loads((world.project / ".mcp.json").read_text())
    servers["mcpServers"]["subagent-reuse"]["env"] = env = {"SUBAGENT_HOLDOUT": "junk"}
    world.write(".mcp.json", json.dumps(servers))
    world.write(".claude/settings.local.json", json.dumps({"env": env}))
    assert "serves 7 tools" in world.run("doctor").stdout


@posix_only
def test_it_does_not_run_a_command_that_is_relative_to_the_project(world, claude):
    world.write("serve", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    claude.do("mcp", "add", "--scope", "user", "subagent-reuse", "--", "./serve")
    assert "not started" in world.run("doctor", code=1).stdout
    assert not (world.project / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["-m", "subagent_reuse"], {"SUBAGENT_HOLDOUT": "${SHARE}"}, "not 'junk'"),
        (["-m", "subagent_reuse", "--version"], {}, "ended without an answer"),
        (["-c", "import os; exit(os.getcwd())"], {}, f"{os.sep}shop"),
        (["-c", "input(); input()"], {"MCP_TIMEOUT": "100"}, "did not answer"),
        (["-c", ONE_TOOL], {}, "lacks route_task, get_context, list_agents"),
    ],
    ids=["its variables", "no server", "its folder", "silence", "too few tools"],
)
def test_it_starts_the_server_as_the_client_would(world, claude, arguments, env, cause):
    world.run("setup")
    entry = {"command": sys.executable, "args": ["-I", *arguments], "env": env}
    claude.do("mcp", "add-json", "--scope", "local", "subagent-reuse", json.dumps(entry))
    settings = json.loads(world.settings.read_text()) | {"env": {"SHARE": "junk"}}
    world.settings.write_text(json.dumps(settings))
    assert cause in faults(world, code=1)["registration"]["detail"]


def test_one_broken_part_does_not_hide_the_others(world):
    world.ids()
    (world.data / "index.db").write_bytes(b"junk" * 999)
    world.settings.parent.mkdir()
    world.settings.write_text("{,}")

    found = faults(world, code=1, PATH="")
    assert "not found" in found["client"]["detail"]
    assert "not valid JSON" in found["permissions"]["detail"]
    assert "does not exist" in found["storage"]["detail"]
    assert "set aside" in found["index"]["detail"]
