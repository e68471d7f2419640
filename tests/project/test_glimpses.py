"""Files that an agent saw only through a search or a command count for `current` too."""

import os
import subprocess

import pytest

from tests.support.world import posix_only, tick

LONG = "".join(f"value_{n} = {n}\n" for n in range(1, 301))
CLAIM = "The tax is twenty percent."


def commit(world, files):
    for name, text in {"tax.py": "def purge():\n    pass\n", **files}.items():
        world.write(name, text)
    world.commit()
    tick()


def searched(world, name, **start):
    agent = world.start(**start).read("tax.py")
    call = agent.call("Grep", {"pattern": "RATE", "output_mode": "content"})
    agent.result(call, f"{name}-1-# Rates: all\n{name}:2:RATE = 20").say(CLAIM)
    tick()


def ran(agent, command):
    done = subprocess.run(["sh", "-c", command], cwd=agent.cwd, capture_output=True, text=True)
    tick()
    agent.result(agent.call("Bash", {"command": command}), done.stdout.strip()).say(CLAIM)
    tick()


def status(world):
    [found] = world.findings()
    return found["status"]


@pytest.mark.parametrize(
    "name", ["Makefile", "app/users.$id.tsx", "docs/Q&A.md", "db/2024-01-05-rates.sql"]
)
def test_a_search_hit_counts_whatever_its_name(world, name):
    commit(world, {name: "RATE = 20\n"})
    searched(world, name)
    world.write("NEWS.md", "Unrelated.\n")
    assert status(world) == "current"
    world.write(name, "RATE = 25\n")
    assert status(world) == "unverified"


@posix_only
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("Makefile", "grep RATE Makefile"),
        ("conf/r.yml", "cat conf/*.yml"),
        ("conf/r.yml", 'for f in conf/*.yml; do cat "$f"; done'),
        ("conf/r.yml", "git -C conf grep RATE"),
        ("conf/r.yml", "git show HEAD:conf/r.yml"),
        ("my conf/r.yml", "grep RATE 'my conf/r.yml'"),
    ],
)
@pytest.mark.parametrize("change", ["edit", "remove"])
def test_a_file_that_a_command_showed_counts(world, name, command, change):
    commit(world, {name: "RATE = 20\n", "conf/other.txt": "\n"})
    ran(world.start().read("tax.py"), command)
    assert status(world) == "current"
    if change == "edit":
        world.write(name, "RATE = 25\n")
    else:
        world.git("rm", name)
    assert status(world) == "unverified"


@posix_only
@pytest.mark.parametrize("command", ["tail -n 200 a.py", "echo ---; sed -n 200,260p a.py"])
def test_a_command_can_show_more_of_a_file_than_was_read(world, command):
    commit(world, {"a.py": LONG})
    ran(world.start().read("a.py", limit=20), command)
    assert status(world) == "current"
    world.write("a.py", LONG.replace("= 250", "= 999"))
    assert status(world) == "unverified"


@pytest.mark.parametrize(
    "change", ["rm config.py", "mv config.py tests/moved.py", "mv -f tests/config.py config.py"]
)
@pytest.mark.parametrize("is_committed", [False, True])
def test_removing_or_replacing_a_search_hit_counts(world, change, is_committed):
    commit(world, {"config.py": "RATE = 20\n", "tests/config.py": "RATE = 0\n"})
    searched(world, "config.py")
    assert status(world) == "current"
    world.git(*change.split())
    if is_committed:
        world.git("commit", "-m", "Tidy")
    assert status(world) == "unverified"


def test_a_search_in_another_worktree_says_nothing_of_this_one(world):
    commit(world, {"rates.py": "RATE = 25\n"})
    other = world.folder / "other"
    world.git("worktree", "add", other)
    (other / "rates.py").write_text("RATE = 20\n")
    tick()
    searched(world, "rates.py", cwd=other)
    assert status(world) == "unverified"


def test_an_old_file_that_is_moved_in_stays_new_once_it_is_committed(world):
    commit(world, {})
    (world.folder / "jobs.py").write_text("purge()\n")
    tick()
    world.agent("a1", "tax.py", report="`purge` in tax.py is unused.")
    tick()
    os.rename(world.folder / "jobs.py", world.project / "jobs.py")
    world.git("add", ".")
    world.git("commit", "-m", "Add jobs")
    assert status(world) == "unverified"


def test_a_file_seen_through_a_wildcard_travels_with_a_shared_finding(world):
    commit(world, {"conf/r.yml": "RATE = 20\n"})
    agent = world.start().read("tax.py")
    agent.result(agent.call("Bash", {"command": "cat conf/*.yml"}), "RATE = 20").say(CLAIM)
    world.run("export", str(world.folder / "out.jsonl"))
    assert '"glimpses":{"conf/r.yml":' in (world.folder / "out.jsonl").read_text()
