"""A data folder written by commit a0d2562 opens whole."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from subagent_reuse.errors import ReuseError
from tests.released.conftest import released_program
from tests.released.killing import kill_at_each_step
from tests.support.stdio import Server
from tests.support.world import posix_only

SECRET = "q8Zr4Kd92LmXw7Tb3Vn6Yc1Hs5Jf0Pg2"
RETRACTED = ("walrus", "narwhal", "no discounts")  # the last by a teammate

once = pytest.mark.parametrize("format_2", ["in place"], indirect=True)


def words(text):
    return text.replace(SECRET, "[redacted]").split()


def comparable(context):
    return context | {"summary": words(context["summary"])}


def old_id(released, word):
    [found] = [finding for finding in released["findings"] if word in finding["text"]]
    return found["finding_id"]


def shown(world, *, include_retracted=False):
    found = world.findings(include_retracted=include_retracted)
    return "\n".join(finding["text"] for finding in found)


def assert_whole(world, released):
    assert world.call("list_agents", include_done=True) == released["agents"]
    for agent_id in ("manual", "gone", "kept", "finished"):
        assert comparable(world.context(agent_id)) == comparable(released[agent_id])
    findings = world.findings()
    for old in released["findings"]:
        last_line = " ".join(words(old["text"].rpartition("\n")[2]))
        if old["kind"] == "learning":  # A remark is no longer a finding.
            query = last_line.replace("So far ", "")
            now = [hit for hit in world.recall(query, limit=20) if last_line in hit["text"]][:1]
        else:
            now = [one for one in findings if last_line in one["text"]]
            assert [one["source"] for one in now] == [old["source"]]
        is_checked = old["agent_id"] != "team" and old["kind"] != "learning"
        assert [one["status"] for one in now] == ["current" if is_checked else "unverified"]
    assert [word for word in RETRACTED if word in shown(world)] == []

    [entry], [before] = world.briefings()["briefings"], released["briefings"]["briefings"]
    assert {field: entry[field] for field in before} == before | {"text": entry["text"]}
    told = [word for word in ("charges a fifth", "only rate", *RETRACTED) if word in entry["text"]]
    assert told == ["charges a fifth", "only rate"]
    assert b"unicorn" not in world.stored()
    assert SECRET.lower().encode() not in world.stored().lower()


def test_all_is_there_without_its_secret_and_what_was_retracted_or_forgotten(world, format_2):
    assert SECRET.encode() in world.stored()
    consent = (world.data / "team.json").read_bytes()
    assert_whole(world, format_2)
    assert [word for word in RETRACTED if word not in shown(world, include_retracted=True)] == []
    assert (world.data / "team.json").read_bytes() == consent
    with closing(sqlite3.connect(world.data / "index.db")) as index:
        about = "SELECT * FROM pragma_user_version, pragma_journal_mode"
        assert index.execute(about).fetchone() == (3, "delete")


def test_the_same_holds_when_the_last_transcript_is_gone(world, format_2):
    shutil.rmtree(world.storage)
    assert_whole(world, format_2)


@once
@posix_only
def test_an_upgrade_that_is_killed_at_any_step_is_finished_later(world, format_2):
    for _ in kill_at_each_step(world):
        assert_whole(world, format_2)


@once
@posix_only
def test_so_is_the_rescue_of_a_damaged_one(world, format_2):
    index = world.data / "index.db"
    index.write_bytes(b"junk" * 25 + index.read_bytes()[100:])
    for _ in kill_at_each_step(world):
        assert comparable(world.context("gone")) == comparable(format_2["gone"])
        assert SECRET.encode() not in world.stored()


@once
@pytest.mark.parametrize("when", ["before", "after"])
def test_the_journal_alone_gives_back_what_people_added(world, format_2, when):
    if when == "after":
        world.ids()
    (world.data / "index.db").unlink()
    kept = ("okapi", "dingo", "in cents", "does not round", "tapir", "Sums its lines")
    assert [word for word in (*kept, "narwhal") if word in shown(world)] == list(kept)
    assert SECRET.encode() not in world.stored()


@once
def test_what_was_forgotten_leaves_an_index_that_the_release_set_aside(world, format_2):
    aside = world.data / "index.damaged-1.db"
    aside.write_bytes((world.data / "index.db").read_bytes().replace(b"lemur", b"tiger"))
    assert_whole(world, format_2)
    assert b"tiger" not in world.stored()


@once
def test_a_forgotten_agent_stays_out_when_its_transcript_comes_back(world, format_2):
    world.agent("forgotten", "src/cart.py", report="src/cart.py hides a unicorn.")
    assert_whole(world, format_2)


@once
def test_every_old_id_still_shows_its_finding(world, format_2):
    for old in format_2["findings"]:
        found = world.json("show", old["finding_id"])
        assert " ".join(words(old["text"].rpartition("\n")[2])) in found["text"]


@once
@pytest.mark.parametrize(
    ("word", "neighbour"), [("only rate", "a fifth"), ("a fifth", "only rate"), ("Sums", "Does")]
)
def test_an_old_id_retracts_just_its_own_words(world, format_2, word, neighbour):
    finding_id = old_id(format_2, word)
    world.retract(finding_id)
    assert (word in shown(world), neighbour in shown(world)) == (False, True)
    assert world.json("show", finding_id)["status"] == "retracted"
    world.retract(finding_id, undo=True)
    assert word in shown(world)


@once
def test_an_earlier_retraction_can_be_undone_by_either_id(world, format_2):
    world.retract(format_2["retracted"], undo=True)
    assert "narwhal" in shown(world)
    world.retract(world.recall("charges a fifth")[0]["finding_id"], undo=True)
    assert "walrus" in shown(world)


@once
def test_an_earlier_correction_still_points_to_its_replacement(world, format_2):
    with pytest.raises(ReuseError, match=f"replaced by {old_id(format_2, 'does not round')}"):
        world.note("It floors.", replaces="ff6d6d375b95")


@once
def test_retracting_a_section_hides_it_under_its_old_ids_and_in_the_log(world, format_2):
    world.retract(world.recall("charges a fifth")[0]["finding_id"])
    assert world.json("show", old_id(format_2, "only rate"))["status"] == "retracted"
    assert "fifth" not in json.dumps(world.briefings())


@once
@pytest.mark.parametrize("first", ["same", "rewritten", "another"])
def test_it_goes_to_the_first_repository_at_its_path_that_has_its_files(world, format_2, first):
    world.commit()
    if first == "rewritten":
        for path in (world.project / "src").glob("*.py"):
            path.write_text("pass\n")
        world.commit()
    if first == "another":
        own = world.project.rename(world.folder / "away")
        world.write("src/tax.py", "LEVY = 7\n")
        world.commit()
        assert (world.ids(), world.findings(), world.briefings()["total"]) == ([], [], 0)
        world.project.rename(world.folder / "other")
        own.rename(world.project)
    assert world.ids() == ["finished", "gone", "kept", "manual"]
    assert "in cents" in shown(world)


def test_a_retraction_holds_however_its_report_is_split_today(world):
    """Labels, long lists and Windows folders each give a list item another hash today."""
    command, env = released_program(world, "a0d2562")
    filler = "\n".join(f"- Step {number} {'waits and waits ' * 9}" for number in range(20))
    report = (
        f"**Steps** (in order): first\n\nThen these:\n{filler}\n- The last has a zebra.\n\n"
        f"**File:** `{world.project}/src/auth/`\nA gnu lives there.\n\nAn okapi stays."
    )
    world.agent("a1", report=report)

    def old(*arguments):
        return subprocess.run(
            [*command, *arguments], env=env, check=True, stdout=subprocess.PIPE
        ).stdout

    found = json.loads(old("findings", "-n", "99", "--json"))["findings"]
    for word in ("zebra", "gnu"):
        old("retract", old_id({"findings": found}, word))
    assert [word for word in ("zebra", "gnu", "okapi", "Step 19") if word in shown(world)] == [
        "okapi",
        "Step 19",
    ]


def test_a_released_server_that_is_still_running_loses_no_note_and_says_why(world):
    command, env = released_program(world, "a0d2562")
    world.agent("a1")
    with Server(command, env=env) as server:
        server.settled("log_work", agent_id="a1", notes="Before.")
        world.call("log_work", agent_id="a1", notes="New.")
        arguments = {"name": "log_work", "arguments": {"agent_id": "a1", "notes": "After."}}
        refused = server.request("tools/call", arguments)
    assert refused["isError"]
    assert "newer version" in refused["content"][0]["text"]
    assert world.context()["notes"] == ["Before.", "New."]


def test_notes_that_went_through_both_formats_are_there_once(world):
    note = "First a zebra.\n\nThen a gnu.\n\n## Later\n\n- An okapi.\n- A tapir."
    world.agent("a1")
    for commit, arguments in [("aeda0cb", {"notes": note}), ("a0d2562", {"notes": "A yak."})]:
        command, env = released_program(world, commit)
        with Server(command, env=env) as server:
            server.settled("list_agents")
            server.call("log_work", agent_id="a1", **arguments)
    shutil.copytree(world.data.rename(world.folder / "before"), world.data)
    assert " ".join(world.context()["notes"]).split() == f"{note} A yak.".split()


def test_what_it_filed_under_a_bare_repository_and_its_hub_is_one_project(world):
    command, env = released_program(world, "a0d2562")
    world.commit()
    hub = world.folder / "hub"
    world.git("clone", "--bare", world.project, hub / ".bare")
    (hub / ".git").write_text("gitdir: ./.bare\n")
    world.git("worktree", "add", "one", cwd=hub)
    for animal, folder in (("gnu", hub), ("yak", hub / "one")):
        world.agent(animal, cwd=folder)
        subprocess.run([*command, "note", f"A {animal}."], cwd=folder, env=env, check=True)
    shutil.rmtree(world.storage)
    world.project = hub / "one"
    assert world.ids() == ["gnu", "yak"]
    (world.data / "index.db").unlink()
    assert shown(world) == "A yak.\nA gnu."
