"""Files that an agent saw only through a search or a command count for `current` too."""

import json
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
    done = subprocess.run(["bash", "-c", command], cwd=agent.cwd, capture_output=True, text=True)
    tick()
    call = agent.call("Bash", {"command": command})
    agent.result(call, done.stdout.strip(), is_error=bool(done.returncode)).say(CLAIM)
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
        ("my conf/r.yml", "cd 'my conf' && grep RATE r.yml"),
        ("app/(shop)/page.tsx", r"grep RATE app/\(shop\)/page.tsx"),
        ("conf/a/r.yml", "cd conf && cd a && grep RATE r.yml"),
        ("conf/r.yml", "cat conf/r.yml conf/missing.yml"),
        ("conf/r.yml", "cat conf/{r,o}.yml"),
        ("conf/r.yml", "cd conf && head *"),
        ("conf/r.yml", "D=conf; grep RATE $D/r.yml"),
        ("conf/r.yml", "git grep -n RATE HEAD"),
        ("docs/tarifé.md", "git grep RATE docs"),
        ("r.yml", "cat *.yml"),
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


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "cat data/c.csv data/missing.csv",
        "head data/{c,d}.csv",
        "cat data/*.csv",
        "cd data && cat *",
        "find data -name '*.csv' -exec cat {} +",
        "grep -rh RATE data",
    ],
)
def test_what_a_command_showed_of_a_private_file_stays_in(world, command):
    commit(world, {".gitignore": "data/\n", "data/c.csv": "RATE\n", "data/d.csv": "\n"})
    ran(world.start().read("tax.py"), command)
    assert "Left out 1 finding" in world.run("export", world.folder / "out.jsonl").stdout
    assert len(world.recall("tax twenty")) == 1
    world.settings.parent.mkdir(exist_ok=True)
    world.settings.write_text(json.dumps({"permissions": {"deny": ["Read(./data/c.csv)"]}}))
    assert world.recall("tax twenty") == []


def test_a_command_that_the_client_refused_showed_nothing(world):
    commit(world, {"rates.py": "RATE = 20\n"})
    agent = world.start().read("tax.py")
    call = agent.call("Bash", {"command": "cat rates.py"})
    agent.result(call, "Permission to use Bash has been denied.", is_error=True).say(CLAIM)
    tick()
    world.write("rates.py", "RATE = 25\n")
    assert status(world) == "current"


def test_the_hits_in_a_truncated_output_count(world):
    commit(world, {"rates.py": "RATE = 20\n"})
    agent = world.start().read("tax.py")
    call = agent.call("Bash", {"command": "grep -rn A ."})
    agent.result(call, "./rates.py:1:RATE = 20\n\n... [900 lines truncated] ...").say(CLAIM)
    tick()
    world.write("rates.py", "RATE = 25\n")
    assert status(world) == "unverified"


@posix_only
def test_naming_a_file_again_does_not_hide_a_change_since_it_was_searched(world):
    commit(world, {"rates.py": "RATE = 20\n"})
    agent = world.start().read("tax.py")
    agent.result(agent.call("Bash", {"command": "grep RATE rates.py"}), "RATE = 20")
    tick()
    world.write("rates.py", "RATE = 25\n")
    ran(agent, "wc -l rates.py")
    assert status(world) == "unverified"


def test_a_folder_that_is_renamed_into_place_counts_as_written(world):
    commit(world, {"conf/r.yml": "RATE = 20\n", "new/r.yml": "RATE = 25\n"})
    searched(world, "conf/r.yml")
    world.git("mv", "conf", "old")
    world.git("mv", "new", "conf")
    world.git("commit", "-m", "Swap")
    assert status(world) == "unverified"


@posix_only
def test_a_commit_is_no_change_for_a_command_that_left_out_gits_folder(world):
    commit(world, {})
    ran(world.start().read("tax.py"), "find . -name '*.py' -not -path './.git/*'")
    world.git("commit", "--allow-empty", "-m", "Nothing")
    assert status(world) == "current"
