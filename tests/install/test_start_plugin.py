import json
import shutil
import subprocess

import pytest

from tests.install import places
from tests.install.places import start_plugin as manifest
from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")


def test_it_stays_until_the_last_scope_of_any_project_is_gone(world):
    (other := world.folder / "other").mkdir()
    world.run("setup")
    world.run("setup", "--scope", "local", CLAUDE_PROJECT_PATH=str(other))
    world.run("uninstall")
    assert manifest(world).exists()

    said = world.run("uninstall", "--dry-run", CLAUDE_PROJECT_PATH=str(other)).stdout
    assert ("skills" in said, manifest(world).exists()) == (True, True)
    world.run("uninstall", CLAUDE_PROJECT_PATH=str(other))
    assert not (world.home / ".claude" / "skills").exists()


def test_another_profile_does_not_keep_it(world):
    world.run("setup", CLAUDE_CONFIG_DIR=str(world.folder / "work"))
    world.run("setup")
    world.run("uninstall")
    assert not manifest(world).exists()
    assert (world.folder / "work" / "skills" / "subagent-reuse-start").exists()


@posix_only
def test_it_goes_back_to_the_command_of_a_scope_that_is_left(world):
    world.run("setup")
    first = places.hook_in(manifest(world))
    python = places.make_venv(world.folder / "env")
    subprocess.run([python, "-m", "subagent_reuse", "setup", "--scope", "local"], check=True)
    assert str(python) in places.hook_in(manifest(world), "SubagentStart")
    world.run("uninstall", "--scope", "local")
    assert places.hook_in(manifest(world)) == first


def test_no_hooks_leaves_it_out_or_takes_it_out(world):
    world.run("setup", "--no-hooks")
    assert not manifest(world).exists()
    world.run("setup", "--brief-prompts")
    world.run("setup", "--no-hooks")
    assert not (world.home / ".claude" / "skills").exists()
    assert list(json.loads(world.settings.read_text())) == ["permissions"]


def test_a_project_that_has_been_deleted_does_not_keep_it(world):
    (other := world.folder / "other").mkdir()
    world.run("setup")
    world.run("setup", "--scope", "local", CLAUDE_PROJECT_PATH=str(other))
    shutil.rmtree(other)
    world.run("uninstall")
    assert not manifest(world).exists()


def test_setup_is_refused_when_a_file_is_in_its_way(world):
    (path := world.home / ".claude" / "skills").parent.mkdir()
    path.write_text("mine")
    assert f"{path} is not a folder" in world.run("setup", code=1).stderr
    assert (path.read_text(), world.settings.exists()) == ("mine", False)
    world.run("setup", "--no-hooks")
    world.run("uninstall")
    assert (path.read_text(), world.settings.exists()) == ("mine", False)
