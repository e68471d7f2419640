import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.install import places, released
from tests.install.places import BASE_PYTHON, EARLY, LATE, plant, registered, shell, spawn_through
from tests.support.stdio import TOOL_NAMES, Server
from tests.support.world import posix_only

pytestmark = [posix_only, pytest.mark.usefixtures("claude")]


def install(world, way):
    """Return a Python that has the program, and the variables that it needs to find it."""
    if way == "venv":
        return places.make_venv(world.folder / "env"), {}
    if way == "cache":
        return places.make_venv(world.folder / "cache" / "archive-v0" / "x"), {}
    if way == "target":
        places.fill(world.folder / "libs")
        return BASE_PYTHON, {"PYTHONPATH": str(world.folder / "libs")}
    if way.startswith("user"):
        places.fill(places.user_site(), editable=way == "user, editable")
        return BASE_PYTHON, {}
    return sys.executable, {}


def tools(command, **env):
    with Server(command, env=os.environ | env) as server:
        assert server.settled("list_agents")["total"] == 1
        return [tool["name"] for tool in server.request("tools/list")["tools"]]


@pytest.mark.parametrize(
    "way", ["these tests'", "venv", "cache", "user", "user, editable", "target"]
)
def test_what_setup_registers_runs_none_of_it(world, way):
    python, needed = install(world, way)
    subprocess.run([python, "-m", "subagent_reuse", "setup"], env=os.environ | needed, check=True)
    places.learn(world)
    below = places.user_site().relative_to(world.home / ".local")
    mark = plant(world, [*EARLY, *LATE, f"{below}/usercustomize.py"])
    env = {"PYTHONPATH": ".", "PYTHONUSERBASE": "."}

    assert tools(registered(world), **env) == TOOL_NAMES
    assert "900 s" in spawn_through(
        world, [*shell("sh"), places.hook_in(places.start_plugin(world))], **env
    )
    doctor = subprocess.check_output(
        [*registered(world), "doctor"], env=os.environ | env, text=True
    )
    assert "serves 7 tools" in doctor
    assert not mark.exists()


@pytest.mark.parametrize("path", [".", "", ":", "../shop", "{project}"])
@pytest.mark.parametrize("start", ["script", "module"])
def test_started_by_hand_it_imports_none_of_it(world, start, path):
    script = Path(sysconfig.get_path("scripts"), "subagent-reuse")
    places.learn(world)
    mark = plant(world, LATE)
    command = [script] if start == "script" else [sys.executable, "-m", "subagent_reuse"]
    assert tools(command, PYTHONPATH=path.format(project=world.project)) == TOOL_NAMES
    assert not mark.exists()


def test_doctor_spots_released_entries_without_falling_for_them_and_setup_repairs(world, claude):
    released.first_setup(world, claude)
    places.learn(world)

    def faults(**env):
        command = [sys.executable, "-I", "-m", "subagent_reuse", "doctor", "--json"]
        done = subprocess.run(command, env=os.environ | env, capture_output=True)
        checks = json.loads(done.stdout)["checks"]
        return [
            (c["part"], c["status"]) for c in checks if "python -I" in c["detail"] and c["remedy"]
        ]

    assert faults() == [("registration", "warning")]
    mark = plant(world, EARLY + LATE)
    assert faults(PYTHONPATH=".") == [("registration", "problem")]

    subprocess.run([sys.executable, "-I", "-m", "subagent_reuse", "setup"], check=True)
    assert faults(PYTHONPATH=".") == []
    assert tools(registered(world), PYTHONPATH=".") == TOOL_NAMES
    assert "900 s" in spawn_through(
        world, [*shell("sh"), places.hook_in(places.start_plugin(world))], PYTHONPATH="."
    )
    assert not mark.exists()


def test_uninstall_removes_the_longer_command_of_a_user_installation(world):
    python = install(world, "user")[0]
    subprocess.run([python, "-m", "subagent_reuse", "setup", "--brief-prompts"], check=True)
    world.run("uninstall")
    assert "subagent" not in (world.home / ".claude.json").read_text()
    assert (world.settings.exists(), places.start_plugin(world).exists()) == (False, False)


def test_a_projects_own_claude_command_is_not_the_client(world):
    world.write("claude", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    world.run("doctor", code=1, PATH=f".::{os.environ['PATH']}")
    assert not (world.project / "ran").exists()
