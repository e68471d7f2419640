import json
import os
import time

import pytest

from subagent_reuse.briefing.advice import TEXTS
from subagent_reuse.errors import ReuseError
from tests.support.recorders import (
    OpenCode2Recorder,
    new_session,
)
from tests.support.world import CALLBACK, posix_only

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
TASK = "Find where the login callback redirects the user"
OWN = ".config/opencode/opencode.json"


@pytest.fixture(autouse=True)
def finding(world):
    new_session(world, OpenCode2Recorder)
    world.agent("a1", CALLBACK, report=REPORT, prompt=TASK)


def write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = settings if isinstance(settings, str) else json.dumps(settings)
    path.write_text(text, "utf-8", newline="")


def reading(rules):
    return {"permission": {"read": rules}}


def briefing(world, **given):
    event = {"kind": "task", "session": "s", "cwd": str(world.project), "text": TASK}
    event |= {"agent_type": "explore", "call_id": str(time.monotonic_ns())}
    return world.hook(event | given, "opencode")["addition"]


def reached(world):
    """Return whether the finding is in a briefing, and in the results of two tools."""
    try:
        context = world.context()
    except ReuseError as error:
        context = error
    return [
        "root path" in str(one) for one in (briefing(world), world.recall("root path"), context)
    ]


@pytest.mark.parametrize(
    "settings",
    [
        reading({CALLBACK: "deny"}),
        reading({"*": "allow", "*.ts": "deny", "lib/*": "allow"}),
        reading({"**/src/**": "deny"}),
        reading({"./src/auth/Callback.t?": "deny"}),
        reading({"src\\auth\\*": "deny"}),
        reading({"{env:PRIVATE}/callback.ts": "deny"}),
        reading("deny"),
        {"permission": "deny"},
        {"permission": {"*": {"src/*": "deny"}}},
        {"permissions": [{"action": "read", "resource": "src/auth/*", "effect": "deny"}]},
        '\ufeff{\r\n// mine\r\n"$schema": "https://x/*", "port": {env:PORT},\r\n'
        '"permission": {"read": {"src/*": "deny", /* */ },},}',
    ],
)
def test_a_finding_on_a_denied_file_is_withheld_while_the_rule_stands(world, settings):
    write(world.home / OWN, settings)
    assert reached(world) == [False] * 3
    assert TEXTS["balanced"] in briefing(world)
    (world.home / OWN).unlink()
    assert reached(world) == [True] * 3


@pytest.mark.parametrize(
    "settings",
    [
        reading({"*.env": "deny"}),
        reading({"*shop*": "deny"}),  # the project's own folder
        reading({"*": "deny", "src/*": "allow"}),
        {"permission": {"*": "deny", "read": "allow"}},
        {"permission": {"edit": "deny", "bash": {"*": "deny"}}},
        "{broken, but with no rule",
    ],
)
def test_other_rules_withhold_nothing(world, settings):
    write(world.home / OWN, settings)
    assert reached(world) == [True] * 3


@pytest.mark.parametrize(
    "place",
    [
        "home/.config/opencode/opencode.jsonc",
        "home/.config/opencode/config.json",
        "home/.opencode/opencode.json",
        "shop/opencode.json",
        "shop/.opencode/opencode.jsonc",
        "opencode.json",
    ],
)
def test_a_rule_counts_in_any_settings_file_whatever_another_allows(world, place):
    write(world.project / "opencode.jsonc", reading("allow"))
    write(world.folder / place, reading({f"{world.project}/src/*": "deny"}))
    assert reached(world) == [False] * 3


@pytest.mark.parametrize(
    "variable",
    ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"],
)
def test_a_rule_counts_in_any_variable(world, variable):
    settings, file = reading({"src/*": "deny"}), world.folder / "elsewhere" / "opencode.json"
    write(file, settings)
    os.environ[variable] = {
        "OPENCODE_CONFIG": str(file),
        "OPENCODE_CONFIG_DIR": str(file.parent),
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_PERMISSION": json.dumps(settings["permission"]),
    }[variable]
    assert reached(world) == [False] * 3


@posix_only
def test_a_rule_covers_a_link_to_its_file(world):
    (world.project / "private").mkdir()
    (world.project / CALLBACK).rename(world.project / "private" / "a.ts")
    (world.project / CALLBACK).symlink_to(world.project / "private" / "a.ts")
    write(world.home / OWN, reading({"private/*": "deny"}))
    assert reached(world) == [False] * 3


def test_a_denied_finding_is_not_exported(world):
    world.commit()
    world.run("export", world.folder / "before.jsonl")
    write(world.home / OWN, reading({"src/*": "deny"}))
    world.run("export", world.folder / "after.jsonl")
    exports = [(world.folder / f"{name}.jsonl").read_text() for name in ("before", "after")]
    assert ["root path" in text for text in exports] == [True, False]


def test_unreadable_rules_are_a_clear_error_and_leave_only_the_advice(world):
    write(world.home / OWN, '{"permission": {"read": {"src/*": "deny"')
    with pytest.raises(ReuseError, match=r"opencode\.json cannot be read as settings"):
        world.recall("root path")
    assert (TEXTS["balanced"] in briefing(world), REPORT in briefing(world)) == (True, False)


def test_an_agents_own_rules_count_for_its_briefing(world):
    allow, deny = (
        {"permission": "read", "pattern": "src/*", "action": action} for action in ("allow", "deny")
    )
    assert REPORT in briefing(world, rules=[[allow], [deny, allow]])
    assert REPORT not in briefing(world, rules=[[allow], [allow, deny]])
