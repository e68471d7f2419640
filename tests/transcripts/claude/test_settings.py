import json
import os
import plistlib
import sys

import pytest

from subagent_reuse import config
from subagent_reuse.transcripts.claude import flags
from subagent_reuse.transcripts.claude.flags import Launch
from subagent_reuse.transcripts.claude.settings import Scopes
from tests.support.claude import ROOT
from tests.support.world import posix_only


def hooks(matcher="Agent", command="./theirs.sh"):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return {"hooks": {"PreToolUse": [{key: v for key, v in group.items() if v is not None}]}}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return str(path)


def scopes(world, *arguments, folder=None):
    return Scopes(
        config.load(),
        [str(folder or world.project)],
        os.environ,
        launch=Launch(arguments, str(world.project)),
        managed=[str(world.folder / "managed"), str(world.folder / "policy.plist")],
    )


def test_without_settings_there_is_nothing_to_fear(world):
    assert (scopes(world).unreadable, scopes(world).rival_hooks("Agent")) == ([], [])


@pytest.mark.parametrize(
    "name",
    [
        "home/.claude/settings.json",
        "home/.claude/remote-settings.json",
        "shop/.claude/settings.json",
        "shop/.claude/settings.local.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10-team.json",
    ],
)
def test_a_hook_in_any_scope_is_a_rival(world, name):
    path = put(world.folder / name, b"\xef\xbb\xbf" + json.dumps(hooks()).encode())
    assert (scopes(world).unreadable, scopes(world).rival_hooks("Task")) == ([], [path])


def test_a_managed_property_list_is_read(world):
    path = put(world.folder / "policy.plist", plistlib.dumps(hooks()))
    assert (scopes(world).unreadable, scopes(world).rival_hooks("Agent")) == ([], [path])


@posix_only
def test_the_git_root_and_the_main_checkout_count_too(world):
    put(world.project / ".git/worktrees/side/commondir", b"../..")
    put(world.folder / "side/.git", f"gitdir: {world.project}/.git/worktrees/side".encode())
    wanted = [
        put(folder / ".claude/settings.local.json", hooks())
        for folder in (world.folder / "side/src", world.folder / "side", world.project)
    ]
    assert scopes(world, folder=world.folder / "side/src").rival_hooks("Agent") == wanted


@pytest.mark.parametrize(
    ("matcher", "is_rival"),
    [
        *((each, True) for each in (None, "", "*", "Task", "Bash|Agent", "Bash, Task", ".*")),
        *((each, True) for each in ("^Ag", "^(?!Bash)", "(", r"\p{L}", "(.*)*x", ["Bash"])),
        *((each, False) for each in ("Bash", "Edit|Write", "TaskCreate", "mcp__.*", "^(Read)$")),
    ],
)
def test_a_matcher_counts_if_it_covers_the_tool_or_cannot_be_judged(world, matcher, is_rival):
    path = put(world.settings, hooks(matcher))
    assert scopes(world).rival_hooks("Agent") == [path] * is_rival


def test_only_spawning_has_two_names(world):
    put(world.settings, hooks("Agent|Task"))
    assert scopes(world).rival_hooks("SendMessage") == []


@pytest.mark.parametrize(
    ("command", "is_rival"),
    [
        ("'/opt/my tools/subagent-reuse' hook || true", False),
        ("python -m subagent_reuse hook", False),
        ("/opt/subagent-reuse/hook.sh", True),
        ("other hook", True),
        ("sh plugin/launch.sh hook", True),
    ],
)
def test_our_own_hook_is_no_rival(world, command, is_rival):
    path = put(world.settings, hooks(command=command))
    assert scopes(world).rival_hooks("Agent") == [path] * is_rival


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000])
def test_a_file_that_cannot_be_parsed_is_a_rival(world, content):
    path = put(world.settings, content)
    assert scopes(world).unreadable == scopes(world).rival_hooks("Agent") == [path]


@posix_only
def test_a_fifo_is_unreadable_and_does_not_block(world):
    world.settings.parent.mkdir()
    os.mkfifo(world.settings)
    assert scopes(world).unreadable == [str(world.settings)]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_an_installed_plugin_counts_while_it_is_enabled(world, is_enabled):
    folder = world.folder / "guard"
    wanted = [
        put(folder / "hooks/hooks.json", hooks()),
        put(folder / "more.json", hooks()),
        put(folder / ".claude-plugin/plugin.json", {"hooks": ["./more.json", hooks()["hooks"]]}),
    ]
    installed = {"plugins": {"guard@shop": [{"installPath": str(folder)}]}}
    put(world.home / ".claude/plugins/installed_plugins.json", installed)
    put(world.settings, {"enabledPlugins": {"guard@shop": is_enabled}})
    assert scopes(world).rival_hooks("Agent") == wanted * is_enabled


@pytest.mark.parametrize("holder", ["home", "shop"])
def test_a_plugin_among_the_skills_counts_until_it_is_disabled(world, holder):
    folder = world.folder / holder / ".claude/skills/guard"
    put(folder / ".claude-plugin/plugin.json", {"name": "guard"})
    path = put(folder / "hooks/hooks.json", hooks())
    assert scopes(world).rival_hooks("Agent") == [path]
    put(world.settings, {"enabledPlugins": {"guard@skills-dir": False}})
    assert scopes(world).rival_hooks("Agent") == []


def test_our_own_plugin_is_no_rival(world):
    assert scopes(world, "--plugin-dir", str(ROOT)).rival_hooks("Agent") == []


def test_the_clients_flags_are_honoured(world):
    wanted = [
        put(world.project / "extra.json", hooks()),
        "--settings",
        put(world.project / "guard/hooks/hooks.json", hooks()),
    ]
    flags = ["--settings=extra.json", "--settings", json.dumps(hooks()), "--plugin-dir", "guard"]
    assert scopes(world, *flags, "a prompt").rival_hooks("Agent") == wanted


def test_settings_that_the_client_read_but_we_cannot_are_unreadable(world):
    assert scopes(world, "--settings", "gone.json").unreadable == [str(world.project / "gone.json")]


@pytest.mark.parametrize(
    ("ancestors", "wanted"),
    [
        (["/bin/sh -c claude", "/bin/claude -p", "claude --far"], ["-p"]),
        (["node --no-warnings /lib/claude-code/cli.js -c"], ["-c"]),
        (["/home/a/.local/share/claude/versions/2.1.358 -c"], ["-c"]),
        (["python -m pytest", "claude --far"], []),
        (["bash"], []),
    ],
)
def test_only_the_client_that_started_this_process_is_looked_at(world, ancestors, wanted):
    for pid, command in enumerate(ancestors, 10):
        put(world.folder / f"proc/{pid}/cmdline", command.replace(" ", "\0").encode() + b"\0")
        put(world.folder / f"proc/{pid}/stat", f"{pid} (a) b) S {pid + 1} 1".encode())
    proc = str(world.folder / "proc")
    assert list(flags.of_client({"CLAUDE_PROJECT_DIR": "/shop"}, proc, 10).arguments) == wanted
    assert flags.of_client({}, proc, 10) == Launch()


@pytest.mark.parametrize(
    ("platform", "wanted"),
    [
        ("linux", "/etc/claude-code"),
        ("darwin", "/Library/Application Support/ClaudeCode"),
        ("win32", r"C:\Program Files\ClaudeCode"),
    ],
)
def test_each_system_has_its_place_for_managed_settings(platform, wanted):
    assert flags.managed_places({}, platform)[0] == wanted


PROBE = """
import json, os, sys
from subagent_reuse import config
from subagent_reuse.transcripts.claude.settings import Scopes
found = Scopes(config.load(), [os.getcwd()], os.environ, managed=[])
json.dump([found.unreadable, found.rival_hooks("Read")], open(sys.argv[1], "w"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hook_of_the_real_client_sees_every_hook_that_runs_beside_it(world, claude):
    if claude.version != (99,):
        pytest.skip("older clients load fewer kinds of plugin")
    folders = {
        "sold": world.folder / "market/sold",
        "skill": world.home / ".claude/skills/skill",
        "given": world.folder / "given",
    }
    wanted = {put(world.folder / "flag.json", hooks("Read", f"touch {world.folder}/flag.ran"))}
    for name, folder in folders.items():
        put(folder / ".claude-plugin/plugin.json", {"name": name})
        theirs = hooks("Bash,Read", f"touch {world.folder}/{name}.ran")
        wanted.add(put(folder / "hooks/hooks.json", theirs))
    listed = [{"name": "sold", "source": "./sold"}]
    market = {"name": "market", "owner": {"name": "A"}, "plugins": listed}
    put(world.folder / "market/.claude-plugin/marketplace.json", market)
    probe, seen = put(world.folder / "subagent_reuse.py.txt", PROBE.encode()), world.folder / "seen"
    put(world.settings, hooks("Read", f"{sys.executable} {probe} {seen} hook || true"))
    claude.do("plugin", "marketplace", "add", str(world.folder / "market"))
    claude.do("plugin", "install", "sold@market")

    claude.command += ["--settings", "../flag.json", "--plugin-dir", str(folders["given"])]
    claude.play({"MAIN": [claude.read("src/auth/tokens.ts")]})

    assert {path.stem for path in world.folder.glob("*.ran")} == {"flag", *folders}
    unreadable, rivals = json.loads(seen.read_text())
    assert unreadable == []
    assert {os.path.normpath(path) for path in rivals if "cache" not in path} == wanted
