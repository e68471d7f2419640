"""Records that commit a0d2562 wrote, and teammates who still run it."""

import json
import os
import subprocess

import pytest

from subagent_reuse.team.files import Tally
from tests.released.conftest import HERE, released_program, unpack
from tests.support.members import RECORDS, Member, sync

EXPORT = HERE / "format_2" / "export.jsonl"
SECRET = "q8Zr4Kd92LmXw7Tb3Vn6Yc1Hs5Jf0Pg2"
ROWS = json.loads((HERE / "format_2" / "results.json").read_text())["team_records"]


def with_the_shop(member):
    for path in (HERE / "format_2" / "shop" / "src").iterdir():
        member.write(f"src/{path.name}", path.read_bytes())
    member.commit()
    for path in member.project.glob("[!.]*/**/*"):
        os.utime(path, (0, 1e9))  # a clone from before the agents ran
    return member


def texts(member):
    return "\n".join(text for *_, text in member.known())


def keys_with(team, word):
    return [key for key, body in team.rows("key, body") if word.encode() in body]


@pytest.fixture
def reader(team):
    for author, key, body in ROWS:
        with team.connect(author) as own:
            query = f"INSERT INTO {RECORDS} (repository, key, body) VALUES ('shop', %s, %s)"
            own.execute(query, (key, body.encode()))
    return with_the_shop(team.member("ci"))


@pytest.fixture
def upgraded(team, reader):
    """Return the member whose data folder and records the release left."""
    member = team.member("member_a")
    unpack(member, "format_2")
    member.commit()
    return member


def test_a_file_imports_with_its_text_whole_and_is_never_current(world):
    reader = with_the_shop(Member(world.folder / "reader"))
    assert reader.import_(EXPORT).imported == Tally(findings=13, retractions=2)
    assert reader.import_(EXPORT).imported == Tally()
    for record in map(json.loads, EXPORT.read_bytes().splitlines()):
        for finding in record.get("findings", ()) if record.get("kind") != "learning" else ():
            assert finding["text"].replace(SECRET, "[redacted]") in texts(reader)
    assert "| Function | Does |\n|---|---|\n| `total()`" in texts(reader)
    assert reader.recall("lemur")[0]["kind"] == "learning"
    assert {status for _, status, _ in reader.known()} == {"unverified"}
    assert SECRET.encode() not in reader.stored()
    reader.write("src/rates.py", "RATE = 1\n")
    assert reader.recall("okapi")[0]["status"] == "stale"


def test_a_path_that_windows_sent_in_lower_case_is_matched(world):
    reader = with_the_shop(Member(world.folder / "reader"))
    path = world.write("old.jsonl", EXPORT.read_bytes().replace(b'"path":"src/M', b'"path":"src/m'))
    reader.import_(path)
    assert reader.recall("dingo")[0]["files"][0] == {
        "path": "src/Mail.py",
        "status": "fresh",
        "lines": "",
    }


def test_ones_own_old_export_adds_nothing(upgraded):
    assert upgraded.import_(EXPORT).imported == Tally()


def test_rows_arrive_with_their_retractions(reader):
    assert reader.sync().refused == 0
    assert [w for w in ("gecko", "only rate", "no discounts") if w in texts(reader)] == [
        "gecko",
        "only rate",
    ]


def test_an_upgrade_adds_records_and_withdraws_only_those_with_a_secret(team, upgraded, reader):
    reader.sync()
    before, known = dict(team.rows("key, body")), upgraded.known()
    assert upgraded.sync().refused == 0
    after = dict(team.rows("key, body"))
    assert {key: body for key, body in before.items() if SECRET.encode() not in body} == {
        key: body for key, body in after.items() if json.loads(body)["version"] == 1
    }
    assert (upgraded.known(), upgraded.sync().sent) == (known, Tally())

    reader.sync()
    of_a = [(status, text) for source, status, text in reader.known() if "member_a" in source]
    own = [(s, text) for source, s, text in known if not source.startswith(("team", "the imp"))]
    assert sorted(of_a) == sorted(own)
    assert "no discounts" not in texts(reader)


@pytest.mark.parametrize("how", ["forget", "retract", "retract by old id", "untrack", "deny"])
def test_what_must_go_is_withdrawn_in_both_versions(team, upgraded, how):
    upgraded.sync()
    assert len(keys_with(team, "only rate")) == 2
    if how == "forget":
        upgraded.forget("gone")
    elif how.startswith("retract"):
        section = upgraded.recall("only rate")[0]["finding_id"]
        upgraded.retract("f40a5285597d" if how.endswith("id") else section)
    elif how == "untrack":
        upgraded.git("rm", "--cached", "src/rates.py")
    else:
        upgraded.settings.write_text('{"permissions": {"deny": ["Read(rates.py)"]}}')
    upgraded.sync()
    assert (keys_with(team, "only rate"), len(keys_with(team, "in cents"))) == ([], 2)


def test_a_retraction_is_undone_in_both_versions(team, upgraded):
    upgraded.sync()
    upgraded.retract("f298bdbb38f3", undo=True)
    upgraded.sync()
    assert (keys_with(team, "f298bdbb38f3"), len(keys_with(team, "narwhal"))) == ([], 1)


def test_a_teammates_retraction_outlasts_its_authors_upgrade(team, upgraded, reader):
    other = with_the_shop(team.member("member_b"))
    other.sync()
    other.retract(other.recall("Sums its lines")[0]["finding_id"])
    other.retract(other.recall("only rate")[0]["finding_id"])
    sync(other, upgraded, other, reader)
    for member in (upgraded, other, reader):
        assert [w for w in ("Sums", "a fifth", "only rate", "okapi") if w in texts(member)] == [
            "okapi"
        ]


def test_a_teammate_on_the_release_keeps_all_and_is_told_to_upgrade(team, world, b):
    program, env = released_program(world, "a0d2562")
    a = team.member("member_a")

    def old(member, *arguments):
        options = {"cwd": member.project, "env": env | member.env, "capture_output": True}
        done = subprocess.run([*program, *map(str, arguments)], text=True, **options)
        return done.stdout + done.stderr

    for member, text in ((a, "A gnu."), (b, "A yak."), (a, "A tapir.")):
        old(member, "note", text)
        old(member, "sync", "--auto")
    old(b, "sync")
    before = old(b, "findings", "--json")
    assert json.loads(before)["total"] == 3

    a.note("An okapi.")
    a.sync_in_background()  # by the consent that was given to the release
    assert "Upgrade subagent-reuse" in old(b, "sync")
    assert "Upgrade subagent-reuse. Nothing was imported" in old(b, "import", a.export())
    assert old(b, "findings", "--json") == before
    old(b, "note", "A zebra.")
    old(b, "sync")

    sync(a, b, a)
    for member in (a, b):
        found = sorted((text, status) for _, status, text in member.known())
        animals = ("A gnu.", "A tapir.", "A yak.", "A zebra.", "An okapi.")
        assert found == [(text, "current") for text in animals]
