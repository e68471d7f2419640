import json
import os
import plistlib
import sys

import pytest

from subagent_reuse import config
from subagent_reuse.transcripts.claude import flags
from subagent_reuse.transcripts.claude.flags import Launch
from subagent_reuse.transcripts.claude.settings import Scopes
from tests.support.world import posix_only

DENYING = {"permissions": {"deny": ["Read(keys.py)"]}}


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


def denying(found):
    return [scope.path for scope in found.all if scope.settings == DENYING]


def test_no_settings_are_no_fault(world):
    assert (scopes(world).unreadable, denying(scopes(world))) == ([], [])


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
def test_every_scope_is_read(world, name):
    path = put(world.folder / name, b"\xef\xbb\xbf" + json.dumps(DENYING).encode())
    assert (scopes(world).unreadable, denying(scopes(world))) == ([], [path])


def test_a_managed_property_list_is_read(world):
    path = put(world.folder / "policy.plist", plistlib.dumps(DENYING))
    assert (scopes(world).unreadable, denying(scopes(world))) == ([], [path])


@posix_only
def test_the_git_root_and_the_main_checkout_count_too(world):
    put(world.project / ".git/worktrees/side/commondir", b"../..")
    put(world.folder / "side/.git", f"gitdir: {world.project}/.git/worktrees/side".encode())
    wanted = [
        put(folder / ".claude/settings.local.json", DENYING)
        for folder in (world.folder / "side/src", world.folder / "side", world.project)
    ]
    assert denying(scopes(world, folder=world.folder / "side/src")) == wanted


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000])
def test_a_file_that_cannot_be_parsed_is_unreadable(world, content):
    path = put(world.settings, content)
    assert scopes(world).unreadable == [path]


@posix_only
def test_a_fifo_is_unreadable_and_does_not_block(world):
    world.settings.parent.mkdir()
    os.mkfifo(world.settings)
    assert scopes(world).unreadable == [str(world.settings)]


def test_the_clients_flags_are_honoured(world):
    wanted = [put(world.project / "extra.json", DENYING), "--settings"]
    flags = ["--settings=extra.json", "--settings", json.dumps(DENYING)]
    assert denying(scopes(world, *flags, "a prompt")) == wanted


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
paths = [scope.path for scope in found.all if "permissions" in scope.settings]
json.dump([found.unreadable, list(map(os.path.normpath, paths))], open(sys.argv[1], "w"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hook_of_the_real_client_finds_the_settings_on_its_command_line(world, claude):
    wanted = put(world.folder / "flag.json", DENYING)
    probe, seen = put(world.folder / "probe.py", PROBE.encode()), world.folder / "seen"
    hook = {"type": "command", "command": f"{sys.executable} {probe} {seen} || true"}
    put(world.settings, {"hooks": {"PreToolUse": [{"matcher": "Read", "hooks": [hook]}]}})

    claude.command += ["--settings", "../flag.json"]
    claude.play({"MAIN": [claude.read("src/auth/tokens.ts")]})

    assert json.loads(seen.read_text()) == [[], [wanted]]
