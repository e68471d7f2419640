"""Write what the `setup` of earlier releases wrote, with the Python that runs these tests."""

import json
import shlex
import sys

from tests.install.places import merge_into
from tests.support.claude import ROOT

FIXTURES = ROOT / "tests" / "released"
START = "subagent-reuse-start"


def first_setup(world, claude):
    """Commit aeda0cb."""
    _copy(world, claude, FIXTURES / "format_1", "user", "-P")


def second_setup(world, claude, scope="user", *, for_old_client=False):
    """Commit a0d2562, with `--brief-prompts`."""
    settings = _copy(world, claude, FIXTURES / "format_2", scope, "-I")
    if for_old_client:
        folder = str(world.home / ".claude" / "skills" / START)
        entry = {
            "source": {"source": "directory", "path": folder},
            "installLocation": folder,
            "lastUpdated": "2026-12-01T00:00:00.000Z",
        }
        merge_into(world.home / ".claude/plugins/known_marketplaces.json", **{START: entry})
        merge_into(settings, enabledPlugins={f"{START}@{START}": True})
    return settings


def _copy(world, claude, fixture, scope, flag):
    name = "settings.local.json" if scope == "local" else "settings.json"
    settings = world.settings if scope == "user" else world.project / ".claude" / name
    targets = {fixture / "settings.json": settings}
    targets[fixture / "data" / "setup.json"] = world.data / "setup.json"
    for path in fixture.glob("skills/*/.claude-plugin/*"):
        targets[path] = world.home / ".claude" / path.relative_to(fixture)
    for source, target in targets.items():
        text = source.read_text().replace("/fixture/venv/bin/python", shlex.quote(sys.executable))
        text = text.replace("/fixture/home/.claude/settings.json", str(settings))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text.replace("/fixture/home", str(world.home)))
    entry = {"type": "stdio", "command": sys.executable, "args": [flag, "-m", "subagent_reuse"]}
    entry["alwaysLoad"] = True
    claude.do("mcp", "add-json", "--scope", scope, "subagent-reuse", json.dumps(entry))
    return settings
