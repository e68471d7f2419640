import json
from functools import partial

import pytest

from tests.install import places, released
from tests.support.world import posix_only

pytestmark = posix_only

each_release = pytest.mark.parametrize(
    "older_setup",
    [
        released.first_setup,
        released.second_setup,
        partial(released.second_setup, for_old_client=True),
    ],
    ids=["first", "second", "second, for an old client"],
)


def mentions(world):
    """Return the client's files that have something of ours."""
    paths = [world.home / ".claude.json", *(world.home / ".claude").rglob("*.json")]
    return {p.relative_to(world.home).as_posix() for p in paths if "subagent" in p.read_text()}


@each_release
def test_setup_repairs_what_an_earlier_release_wrote(world, claude, older_setup):
    older_setup(world, claude)
    world.agent("a1")
    found = places.faults(world, code=int(older_setup is released.first_setup))
    assert "alwaysLoad" in found["registration"]["detail"]
    assert "PreToolUse" in found["hook"]["detail"]

    world.run("setup")
    assert places.faults(world) == {}
    assert "nothing to change" in world.run("setup").stdout
    assert list(json.loads(world.settings.read_text())) == ["permissions"]
    assert "alwaysLoad" not in (world.home / ".claude.json").read_text()
    assert places.hook_in(places.start_plugin(world), "SubagentStop").endswith(" hook || true")
    plugin = ".claude/skills/subagent-reuse-start/.claude-plugin"
    assert mentions(world) == {
        *(".claude.json", ".claude/settings.json"),
        *(f"{plugin}/plugin.json", f"{plugin}/setup.json"),
    }


@each_release
def test_uninstall_removes_what_an_earlier_release_wrote(world, claude, older_setup):
    older_setup(world, claude)
    world.run("uninstall")
    assert mentions(world) == set()
    left = {path.name for path in world.settings.parent.iterdir()}
    assert left.isdisjoint(["settings.json", "skills", "plugins"])


def test_the_users_own_marketplaces_and_plugins_stay(world, claude):
    released.second_setup(world, claude, for_old_client=True)
    places.merge_into(known := world.home / ".claude/plugins/known_marketplaces.json", shop={})
    enabled = json.loads(world.settings.read_text())["enabledPlugins"] | {"theirs@shop": True}
    places.merge_into(world.settings, enabledPlugins=enabled)
    world.run("setup")
    assert json.loads(known.read_text()) == {"shop": {}}
    assert json.loads(world.settings.read_text())["enabledPlugins"] == {"theirs@shop": True}
