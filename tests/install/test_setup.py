import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import subagent_reuse
from tests.install import places
from tests.support.stdio import TOOL_NAMES, Server
from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")

RULES = [f"mcp__subagent-reuse__{tool}" for tool in TOOL_NAMES]
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
THEIRS = {
    "permissions": {"allow": ["Bash(ls)"], "deny": ["WebFetch"]},
    "hooks": {"PreToolUse": [THEIR_HOOK]},
    "x": "é",
}


def give(world, content):
    world.settings.parent.mkdir(exist_ok=True)
    world.settings.write_bytes(content if isinstance(content, bytes) else content.encode())
    return world.settings.read_bytes()


def load(path):
    return json.loads(path.read_bytes())


def servers(world):
    path = world.home / ".claude.json"
    return load(path).get("mcpServers", {}) if path.exists() else {}


def test_setup_adds_one_server_seven_rules_and_its_hooks_however_often_it_runs(world):
    give(world, json.dumps(THEIRS))
    assert world.run("--setup").stdout.count("done: ") == 3
    assert world.run("setup").stdout == "Already set up: nothing to change.\n"

    arguments = ["-I", "-m", "subagent_reuse"]
    entry = {"type": "stdio", "command": sys.executable, "args": arguments}
    assert servers(world) == {"subagent-reuse": entry}
    hook = {"type": "command", "command": places.hook_in(places.start_plugin(world)), "timeout": 5}
    events = {event: [{"hooks": [hook]}] for event in ("SubagentStart", "SubagentStop")}
    assert load(places.start_plugin(world))["hooks"] == events
    assert load(world.settings) == THEIRS | {
        "permissions": {"allow": ["Bash(ls)", *RULES], "deny": ["WebFetch"]}
    }


@pytest.mark.parametrize(
    "content",
    [
        None,
        "",
        json.dumps(THEIRS),
        "\ufeff" + json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        json.dumps({"permissions": {"allow": [RULES[0]]}, "hooks": {}}, indent=4),
    ],
    ids=["missing", "blank", "one line", "bom crlf tabs", "a rule of their own"],
)
def test_uninstall_gives_back_every_byte(world, content):
    before = None if content is None else give(world, content)
    world.run("setup", "--brief-prompts")
    assert set(RULES) <= set(load(world.settings)["permissions"]["allow"])
    world.run("uninstall")
    assert (world.settings.read_bytes() if world.settings.exists() else None) == before
    assert servers(world) == {}
    assert "nothing to change" in world.run("uninstall").stdout


def test_uninstall_keeps_what_the_user_added_since_and_needs_no_receipt(world):
    world.run("setup", "--brief-prompts")
    settings = load(world.settings)
    settings["permissions"]["allow"].insert(3, "Bash(ls)")
    settings["hooks"]["UserPromptSubmit"][0]["hooks"] += THEIR_HOOK["hooks"]
    give(world, json.dumps(settings))
    shutil.rmtree(world.data)
    world.run("uninstall")
    assert load(world.settings) == {
        "permissions": {"allow": ["Bash(ls)"]},
        "hooks": {"UserPromptSubmit": [{"hooks": THEIR_HOOK["hooks"]}]},
    }
    assert not world.data.exists()


def test_uninstall_names_all_that_it_leaves_with_commands_that_remove_it(world):
    (other := world.folder / "it's mine").mkdir()
    (world.home / ".codex").mkdir()
    world.run("setup")
    world.run("setup", "--scope", "local", CLAUDE_PROJECT_PATH=str(other))
    world.run("setup", CLAUDE_CONFIG_DIR=str(world.folder / "work"))
    world.run("setup", "--client", "codex")
    places.merge_into(world.settings, enabledPlugins={"subagent-reuse@shop": True})

    lines = world.run("uninstall").stdout.splitlines()
    assert [line.partition("To remove that: ")[2] for line in lines if "left: " in line] == [
        "subagent-reuse uninstall --client codex",
        f"cd {shlex.quote(str(other))} && subagent-reuse uninstall --scope local",
        f"CLAUDE_CONFIG_DIR={shlex.quote(str(world.folder / 'work'))} "
        "subagent-reuse uninstall --scope user",
        "claude plugin uninstall subagent-reuse@shop",
        shlex.join(["rm", "-r", str(world.data)]),
        shlex.join([sys.executable, "-m", "pip", "uninstall", "subagent-reuse"]),
    ]


@posix_only
def test_when_the_client_refuses_the_new_entry_nothing_is_changed(world, claude):
    claude.do("mcp", "add", "--scope", "user", "subagent-reuse", "--", "older")
    before, script = servers(world), world.home / "bin" / "claude"
    refusal = '\ncase "$*" in *subagent_reuse*) echo Not today >&2; exit 1 ;; esac\n'
    script.write_text(script.read_text().replace("\n", refusal, 1))
    assert "`claude mcp add-json` failed: Not today" in world.run("setup", code=1).stderr
    assert servers(world) == before
    assert (world.settings.exists(), places.start_plugin(world).exists()) == (False, False)


@pytest.mark.parametrize(
    "content",
    [
        '{"a": 1,}',
        "// note\n{}",
        "[]",
        '{"a": NaN}',
        '{"permissions": null}',
        '{"hooks": {"PreToolUse": {}}}',
        "{}".encode("utf-16"),
    ],
)
def test_settings_that_cannot_be_understood_are_refused_untouched(world, content):
    before = give(world, content)
    assert f"{world.settings} " in world.run("setup", code=1).stderr
    assert (world.settings.read_bytes(), servers(world)) == (before, {})


def test_a_broken_claude_json_is_refused_before_the_client_can_reset_it(world):
    (world.home / ".claude.json").write_text("{oops")
    assert "not valid JSON" in world.run("setup", code=1).stderr
    assert ((world.home / ".claude.json").read_text(), world.settings.exists()) == ("{oops", False)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_a_link_and_its_targets_mode_survive(world, mode):
    give(world, "{}")
    target = world.settings.rename(world.folder / "dotfiles.json")
    target.chmod(mode)
    world.settings.symlink_to(target)
    world.run("setup")
    assert (world.settings.is_symlink(), target.stat().st_mode & 0o777) == (True, mode)
    assert load(target)["permissions"]["allow"] == RULES


def test_a_dry_run_only_says_what_it_would_do(world):
    before = set(world.folder.rglob("*"))
    assert world.run("--setup", "--dry-run").stdout.count("would ") == 3
    assert set(world.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("scope", "name"), [("project", "settings.json"), ("local", "settings.local.json")]
)
def test_other_scopes_stay_out_of_the_users_settings(world, scope, name):
    before = set(world.project.rglob("*"))
    world.run("setup", "--scope", scope)
    assert load(world.project / ".claude" / name)["permissions"]["allow"] == RULES
    assert (world.settings.exists(), servers(world)) == (False, {})
    assert world.json("doctor")["checks"][1]["detail"].startswith(f"{scope} scope")
    world.run("uninstall")
    assert set(world.project.rglob("*")) == before
    assert "subagent-reuse" not in (world.home / ".claude.json").read_text()


def test_claude_config_dir_moves_everything(world):
    os.environ["CLAUDE_CONFIG_DIR"] = str(moved := world.folder / "config")
    world.storage = moved / "projects"
    world.agent("a1")
    world.run("setup")
    assert "subagent-reuse" in load(moved / ".claude.json")["mcpServers"]
    assert load(moved / "settings.json")["permissions"]["allow"] == RULES
    assert (world.json("scan")["agents"], world.json("doctor")["ok"]) == (1, True)
    assert not world.settings.exists()


def test_an_outdated_registration_is_replaced_but_keeps_its_variables(world, claude):
    claude.do(
        "mcp",
        "add",
        "--scope",
        "user",
        "subagent-reuse",
        "-e",
        "SUBAGENT_HOLDOUT=0.5",
        "--",
        "gone",
    )
    assert "does not run" in world.run("doctor", code=1).stdout
    world.run("setup")
    entry = servers(world)["subagent-reuse"]
    assert (entry["command"], entry["env"]) == (sys.executable, {"SUBAGENT_HOLDOUT": "0.5"})


def test_without_the_client_nothing_is_changed(world):
    assert "`claude` command was not found" in world.run("setup", code=1, PATH="").stderr
    assert not world.settings.exists()


@posix_only
def test_a_setup_from_a_package_cache_survives_its_clearing(world):
    cache = world.folder / "cache"
    env = cache / "archive-v0" / "x"
    venv.create(env, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": env}))
    unneeded = shutil.ignore_patterns(
        "claude_agent_sdk", "*mypy*", "*.pth", "pip", "hypothesis", "subagent_reuse"
    )
    shutil.copytree(sysconfig.get_path("purelib"), packages, ignore=unneeded, dirs_exist_ok=True)
    shutil.copytree(Path(subagent_reuse.__file__).parent, packages / "subagent_reuse")
    subprocess.run([env / "bin" / "python", "-m", "subagent_reuse", "setup"], check=True)
    shutil.rmtree(cache)

    entry = servers(world)["subagent-reuse"]
    assert str(cache) not in places.start_plugin(world).read_text()
    with Server([entry["command"], *entry["args"]]) as server:
        assert server.call("list_agents")["total"] == 0
