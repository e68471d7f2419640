"""Settings that turn the product off without a word. tests/real_client shows that they do."""

import json
import os
import sys

import pytest

from tests.install.places import faults, merge_into

NAME = {"serverName": "subagent-reuse"}
COMMAND = {"serverCommand": [sys.executable, "-I", "-m", "subagent_reuse"]}


@pytest.fixture
def files(world, claude):
    world.run("setup")
    world.agent("a1")
    os.environ["CLAUDE_CODE_MANAGED_SETTINGS_PATH"] = str(managed := world.folder / "managed")
    return {
        "user": world.settings,
        "local": world.project / ".claude" / "settings.local.json",
        "managed": managed / "managed-settings.json",
        "drop-in": managed / "managed-settings.d" / "10-hooks.json",
        "remote": world.settings.with_name("remote-settings.json"),
        "servers": managed / "managed-mcp.json",
        "state": world.home / ".claude.json",
    }


@pytest.mark.parametrize(
    ("where", "settings", "part"),
    [
        ("managed", {"allowManagedHooksOnly": True}, "briefings"),
        ("remote", {"allowManagedHooksOnly": True}, "briefings"),
        ("drop-in", {"disableAllHooks": True}, "briefings"),
        ("local", {"disableAllHooks": True}, "briefings"),
        ("managed", {"allowedMcpServers": []}, "registration"),
        ("managed", {"allowedMcpServers": [NAME, {"serverCommand": ["x"]}]}, "registration"),
        ("managed", {"allowedMcpServers": [NAME], "deniedMcpServers": [NAME]}, "registration"),
        ("user", {"deniedMcpServers": [COMMAND]}, "registration"),
        ("managed", {"strictPluginOnlyCustomization": True}, "registration"),
        ("servers", {"mcpServers": {"theirs": {}}}, "registration"),
        ("local", {"permissions": {"deny": ["mcp__*"]}}, "permissions"),
    ],
)
def test_what_turns_a_part_off_is_a_problem_that_names_its_file(
    world, files, where, settings, part
):
    merge_into(files[where], **settings)
    [(found, check)] = faults(world, code=1).items()
    assert (found, check["status"], str(files[where]) in check["detail"]) == (part, "problem", True)


def test_settings_that_let_it_run_are_no_fault(world, files):
    merge_into(files["user"], disableAllHooks=True, allowManagedHooksOnly=True)
    merge_into(files["local"], disableAllHooks=False, allowedMcpServers=[COMMAND])
    merge_into(files["managed"], allowedMcpServers=[], deniedMcpServers=[{"serverName": "x"}])
    assert faults(world) == {}


def test_an_administrator_can_make_the_users_lists_count_for_nothing(world, files):
    merge_into(files["user"], allowedMcpServers=[NAME])
    merge_into(files["managed"], allowedMcpServers=[], allowManagedMcpServersOnly=True)
    merge_into(files["drop-in"], allowManagedPermissionRulesOnly=True)
    found = faults(world, code=1)
    assert list(found) == ["registration", "permissions"]
    assert all("administrator" in check["remedy"] for check in found.values())


def test_a_plugin_or_a_server_that_the_user_has_disabled_is_a_problem(world, claude, files):
    claude.do("plugin", "disable", "subagent-reuse-start@skills-dir")
    off = {"disabledMcpServers": ["subagent-reuse"]}
    merge_into(files["state"], projects={str(world.project): off})
    found = faults(world, code=1)
    assert "does not load the plugin" in found["briefings"]["detail"]
    assert "turned off for this project" in found["registration"]["detail"]


def test_a_projects_server_that_the_user_has_declined_is_a_problem(world, claude):
    world.run("setup", "--scope", "project")
    declined = {"disabledMcpjsonServers": ["subagent-reuse"]}
    world.write(".claude/settings.local.json", json.dumps(declined))
    assert "disabledMcpjsonServers" in faults(world, code=1)["registration"]["detail"]
