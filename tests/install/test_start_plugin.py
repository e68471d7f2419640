import json
import os
import subprocess

import pytest

from subagent_reuse import config
from subagent_reuse.install import start_plugin
from tests.install import places
from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")

KEY = "subagent-reuse-start@subagent-reuse-start"
OLD, NEW = (2, 1, 55), (2, 1, 176)


def manifest(world):
    return world.home / ".claude/skills/subagent-reuse-start/.claude-plugin/plugin.json"


def is_installed(version):
    return start_plugin.is_installed(config.load(), version)


def files(world):
    return {p: p.read_bytes() for p in world.settings.parent.rglob("*.json") if p.is_file()}


def claim_to_be(world, version):
    """The real client, but for its version. tests/real_client runs the old ones themselves."""
    script = world.home / "bin" / "claude"
    first, *_, last = script.read_text().splitlines()
    script.write_text(f'{first}\n[ "$1" = --version ] && exec echo {version}\n{last}\n')


@posix_only
def test_a_current_client_gets_the_same_command_and_no_more_settings(world):
    claim_to_be(world, "2.1.176")
    assert not is_installed(NEW)
    world.run("setup")
    assert places.hook_in(manifest(world), "SubagentStart") == places.hook_in(world.settings)
    assert list(json.loads(world.settings.read_text())) == ["permissions", "hooks"]
    assert "SubagentStart" not in world.settings.read_text()
    assert [is_installed(v) for v in (NEW, OLD, (1, 0, 128))] == [True, False, False]


def test_it_stays_until_the_last_scope_of_any_project_is_gone(world):
    (other := world.folder / "other").mkdir()
    world.run("setup")
    world.run("setup", "--scope", "local", CLAUDE_PROJECT_PATH=str(other))
    assert "subagent-reuse-start" not in world.run("uninstall").stdout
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
    python = places.make_venv(world.folder / "env")
    subprocess.run([python, "-m", "subagent_reuse", "setup", "--scope", "local"], check=True)
    assert str(python) in places.hook_in(manifest(world), "SubagentStart")
    world.run("uninstall", "--scope", "local")
    assert places.hook_in(manifest(world), "SubagentStart") == places.hook_in(world.settings)


def test_no_hooks_leaves_it_out_or_takes_it_out(world):
    world.run("setup", "--no-hooks")
    assert not manifest(world).exists()
    world.run("setup")
    world.run("setup", "--no-hooks")
    assert not (world.home / ".claude" / "skills").exists()
    assert "subagent-reuse-start" not in world.settings.read_text()


@posix_only
@pytest.mark.parametrize("enabled", [None, {}, {"theirs@shop": True}])
@pytest.mark.parametrize("was_set_up", [False, True])
def test_an_old_client_gets_a_marketplace_and_uninstall_gives_back_every_byte(
    world, enabled, was_set_up
):
    (plugins := world.home / ".claude" / "plugins").mkdir(parents=True)
    (plugins / "known_marketplaces.json").write_text('{\r\n\t"shop": {}\r\n}')
    world.settings.write_text(
        json.dumps({"x": 1} if enabled is None else {"enabledPlugins": enabled})
    )
    before = files(world)
    if was_set_up:
        claim_to_be(world, "2.1.176")
        world.run("setup")
    claim_to_be(world, "2.1.55")
    so_far = files(world)
    assert "as a marketplace" in world.run("setup", "--dry-run").stdout
    assert files(world) == so_far

    world.run("setup")
    assert json.loads(world.settings.read_text())["enabledPlugins"] == (enabled or {}) | {KEY: True}
    assert is_installed(OLD)
    assert "nothing to change" in world.run("setup").stdout
    claim_to_be(world, "2.1.358")
    world.run("uninstall")
    assert files(world) == before


@posix_only
def test_a_user_who_turned_it_off_keeps_it_off(world):
    claim_to_be(world, "2.1.55")
    world.run("setup")
    world.settings.write_text(world.settings.read_text().replace('start": true', 'start": false'))
    assert "nothing to change" in world.run("setup").stdout
    assert not is_installed(OLD)


@posix_only
@pytest.mark.parametrize("name", ["skills", "plugins/known_marketplaces.json"])
def test_setup_goes_on_without_it_when_something_is_in_its_way(world, name):
    claim_to_be(world, "2.1.55")
    (path := world.home / ".claude" / name).parent.mkdir(parents=True)
    path.write_text("{oops")
    assert "start is left as it was" in world.run("setup").stdout
    assert (path.read_text(), os.path.exists(manifest(world))) == ("{oops", False)
    assert list(json.loads(world.settings.read_text())) == ["permissions", "hooks"]
    world.run("uninstall")
    assert not world.settings.exists()
