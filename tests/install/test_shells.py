import os
import shutil
import sys

import pytest

from subagent_reuse import launch
from subagent_reuse.install import hooks
from subagent_reuse.install.json_file import JsonFile
from tests.install import places
from tests.install.places import EARLY, LATE, PWSH, plant, shell, spawn_through
from tests.support.claude import ROOT
from tests.support.stdio import TOOL_NAMES, Server
from tests.support.world import posix_only

pytestmark = posix_only

needs_pwsh = pytest.mark.skipif(not PWSH, reason="no pwsh; .ci/run installs it with micromamba")
SHELLS = ["bash", pytest.param("pwsh", marks=needs_pwsh)]
FOLDERS = ["plain", "Program Files (x86)", "O'Brien $HOME & `co`; [é] #1 \u2019\u201c%!@,{}"]
MANIFEST = ROOT / ".claude-plugin" / "plugin.json"


def windows_hook(folder):
    """Have the folder's name in the program and in its arguments, as `pip --user` does."""
    python = places.make_venv(folder)
    [launcher] = folder.glob("lib/*/site-packages/subagent_reuse/launch.py")
    words = [python, launch.ISOLATED, launcher, launcher.parents[1], "-m", "subagent_reuse", "hook"]
    return hooks.for_windows(list(map(str, words))), launcher


@pytest.mark.parametrize("name", SHELLS)
@pytest.mark.parametrize("folder", FOLDERS)
def test_the_windows_hook_briefs_under_either_shell(world, name, folder):
    places.learn(world)
    command, _ = windows_hook(world.folder / folder)
    assert "900 s" in spawn_through(world, [*shell(name), command])

    settings = JsonFile(str(world.settings))
    assert [hooks.put(settings, "UserPromptSubmit", command) for _ in "12"] == [True, False]


@pytest.mark.parametrize("name", SHELLS)
def test_the_windows_hook_lets_a_spawn_go_ahead_when_the_program_is_gone(world, name):
    command, launcher = windows_hook(world.folder / "a b")
    launcher.unlink()  # Python then exits with 2, which would block the call.
    assert spawn_through(world, [*shell(name), command]) == ""
    shutil.rmtree(world.folder / "a b")
    assert spawn_through(world, [*shell(name), command]) == ""


def test_a_drive_letter_stays_outside_the_quotes():
    command = hooks.for_windows(["C:/Program Files/$x/python.exe", "-I", "hook"])
    assert command == """C:/"Program Files/"'$'"x/python.exe" -I hook ; exit 0"""


@pytest.fixture(params=["on the PATH", "own copy"])
def plugin(world, request):
    """Return the variables of a client that has the plugin, and nothing else on its PATH."""
    root, data, programs = (world.folder / name for name in (FOLDERS[2], "plugin data", "bin"))
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, root / folder)
    programs.mkdir()
    (programs / "dirname").symlink_to(shutil.which("dirname"))  # for conda's pwsh
    if request.param == "own copy":
        name = f"venv-{world.run('--version').stdout.split()[1]}-1"
        places.make_venv(data / name)
        (data / "ready").write_text(f"{name}/bin/python\n")
    else:
        (programs / "subagent-reuse").symlink_to(
            f"{os.path.dirname(sys.executable)}/subagent-reuse"
        )
    places.learn(world)
    mark = plant(world, EARLY + LATE)
    for name in ("subagent-reuse", "python3"):
        world.write(name, f"#!/bin/sh\n: >'{mark}'\n").chmod(0o755)
    yield {
        "CLAUDE_PLUGIN_ROOT": str(root),
        "CLAUDE_PLUGIN_DATA": str(data),
        "PATH": f".:{programs}:",
        "PYTHONPATH": ".",
    }
    assert not mark.exists()


def test_the_plugin_serves_with_no_sh_on_the_path_and_runs_no_project_code(plugin):
    command = JsonFile(str(MANIFEST)).get("mcpServers", "subagent-reuse", "command")
    command = command.replace("${CLAUDE_PLUGIN_ROOT}", plugin["CLAUDE_PLUGIN_ROOT"])
    with Server([command], env=os.environ | plugin) as server:
        assert [tool["name"] for tool in server.request("tools/list")["tools"]] == TOOL_NAMES


@pytest.mark.parametrize("name", ["sh", *SHELLS])
def test_the_plugins_hook_briefs_under_every_shell(world, plugin, name):
    command = places.hook_in(MANIFEST)
    assert places.hook_in(MANIFEST, "SubagentStop") == command
    assert "900 s" in spawn_through(world, [*shell(name), command], **plugin)


@pytest.mark.parametrize("name", ["sh", *SHELLS])
def test_the_plugins_hook_does_nothing_until_there_is_a_program(world, name):
    env = {"CLAUDE_PLUGIN_ROOT": str(ROOT), "CLAUDE_PLUGIN_DATA": str(world.folder / "data")}
    assert spawn_through(world, [*shell(name), places.hook_in(MANIFEST)], **env) == ""
    assert not (world.folder / "data").exists()
