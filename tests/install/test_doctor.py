import json
import os
import sys

import pytest

from tests.install import places
from tests.install.places import faults, merge_into
from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")

ONE_TOOL = """
from mcp.server import MCPServer
server = MCPServer("other")
server.tool(name="recall")(lambda: "")
server.run()
"""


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
            *("storage", "variables", "project", "index", "sqlite"),
        )
    ]


def test_it_reports_damaged_lines_a_deny_rule_and_a_hook_that_cannot_run(world):
    world.run("setup")
    path = world.agent("a1").path
    path.write_bytes(path.read_bytes() + b"junk\n")
    settings = json.loads(world.settings.read_text())
    manifest = places.start_plugin(world)
    manifest.write_text(manifest.read_text().replace("python", "gone"))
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
    world.write(".claude/settings.json", json.dumps({"hooks": {"UserPromptSubmit": hooks}}))

    assert set(faults(world, code=1)) == {"permissions", "hook", "storage"}
    assert not (world.project / "ran").exists()


@posix_only
def test_it_starts_the_server_with_no_variables_from_a_projects_files(world):
    world.run("setup", "--scope", "project")
    servers = json.loads((world.project / ".mcp.json").read_text())
    servers["mcpServers"]["subagent-reuse"]["env"] = env = {"MCP_TIMEOUT": "1"}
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


def test_a_bad_variable_is_a_problem_wherever_it_is_set(world):
    world.run("setup")
    merge_into(world.settings, env={"SUBAGENT_BRIEF_TYPES": "[Explore]"})
    merge_into(local := world.project / ".claude/settings.local.json", env={"SUBAGENT_HOLDOUT": 2})
    env = {"SUBAGENT_ADVICE": "loose", "SUBAGENT_TEAM_URL": "mysql://me:hunter2@db/x"}
    result = world.json("doctor", code=1, **env)
    found = [check for check in result["checks"] if check["part"] == "variables"]
    assert [(c["status"], c["detail"].split()[0], c["remedy"]) for c in found] == [
        ("problem", "SUBAGENT_ADVICE", "Correct it in the environment."),
        ("problem", "SUBAGENT_TEAM_URL", "Correct it in the environment."),
        ("problem", "SUBAGENT_BRIEF_TYPES", f"Correct it in {world.settings}."),
        ("problem", "SUBAGENT_HOLDOUT", f"Correct it in {local}."),
    ]
    assert "hunter2" not in str(result)


def test_it_says_when_the_project_is_disabled_or_was_not_the_one_set_up(world):
    (other := world.folder / "other").mkdir()
    world.run("setup", "--scope", "local")
    world.run("disable")
    assert "is disabled for" in faults(world)["project"]["detail"]
    found = faults(world, code=1, CLAUDE_PROJECT_PATH=str(other))
    assert ("project" in found, "not installed for this" in found["hook"]["detail"]) == (
        False,
        True,
    )


def test_it_names_a_git_that_refuses(world):
    world.commit()
    world.run("setup")
    assert "project" not in faults(world)
    world.git("config", "extensions.fromthefuture", "true")
    world.git("config", "core.repositoryformatversion", "1")
    assert "git refused: unknown repository extension" in faults(world, code=1)["project"]["detail"]


@posix_only
def test_on_an_old_client_setup_and_doctor_say_that_briefings_need_a_newer_one(world):
    places.claim_to_be(world, "2.1.175")
    assert "need Claude Code 2.1.176" in world.run("setup").stdout
    assert "need Claude Code 2.1.176" in faults(world)["briefings"]["detail"]
