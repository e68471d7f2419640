import json

import pytest

from tests.support.world import posix_only

pytestmark = pytest.mark.usefixtures("claude")


def faults(world, **options):
    checks = world.json("doctor", **options)["checks"]
    return {check["part"]: check for check in checks if check["status"] != "ok"}


def test_before_setup_it_names_the_remedy_and_after_it_all_is_well(world):
    world.agent("a1")
    found = faults(world, code=1)
    assert {part: check["remedy"] for part, check in found.items()} == dict.fromkeys(
        ["registration", "permissions", "hook"], "Run `subagent-reuse setup`."
    )
    world.run("setup")
    parts = [line.split()[:2] for line in world.run("doctor").stdout.splitlines()]
    assert parts == [
        ["ok", part]
        for part in ("client", "registration", "permissions", "hook", "storage", "index")
    ]


def test_it_reports_damaged_lines_a_deny_rule_and_a_hook_that_cannot_run(world):
    world.run("setup")
    path = world.agent("a1").path
    path.write_bytes(path.read_bytes() + b"junk\n")
    settings = json.loads(world.settings.read_text().replace("python", "gone"))
    settings["permissions"]["deny"] = ["mcp__subagent-reuse__recall"]
    world.settings.write_text(json.dumps(settings))

    found = faults(world, code=1)
    assert f"1 damaged or oversized line skipped, in {path}" in found["index"]["detail"]
    assert "covers recall" in found["permissions"]["detail"]
    assert "does not run" in found["hook"]["detail"]


@posix_only
def test_it_runs_no_command_that_a_projects_files_name(world):
    trap = world.write("python", "#!/bin/sh\ntouch ran\n")
    trap.chmod(0o755)
    entry = {"command": str(trap), "args": ["-P", "-m", "subagent_reuse"]}
    world.write(".mcp.json", json.dumps({"mcpServers": {"subagent-reuse": entry}}))
    hooks = [{"hooks": [{"command": f"{trap} -P -m subagent_reuse hook"}]}]
    world.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": hooks}}))

    assert set(faults(world, code=1)) == {"permissions", "storage"}
    assert not (world.project / "ran").exists()


def test_one_broken_part_does_not_hide_the_others(world):
    world.ids()
    (world.data / "index.db").write_bytes(b"junk" * 999)
    world.settings.parent.mkdir()
    world.settings.write_text("{,}")

    found = faults(world, code=1, PATH="")
    assert "not found" in found["client"]["detail"]
    assert "not valid JSON" in found["permissions"]["detail"]
    assert "does not exist" in found["storage"]["detail"]
    assert "set aside" in found["index"]["detail"]
