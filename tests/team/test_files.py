import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse import limits
from subagent_reuse.errors import ReuseError
from tests.support.members import Member
from tests.support.postgres import ROOT
from tests.support.world import CALLBACK, SESSION, SHOP, TOKENS, posix_only

ZEBRA = f"{CALLBACK}:2 sends the zebra to the root."
SOURCE = "the imported file findings.jsonl"
SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def author(world):
    author = Member(world.folder / "a")
    author.agent("a1", CALLBACK, report=ZEBRA)
    return author


@pytest.fixture
def reader(world):
    return Member(world.folder / "b")


@pytest.fixture
def record(author):
    return json.loads(author.export().read_bytes())


def saved(member, *records):
    path = member.folder / "findings.jsonl"
    lines = (r if isinstance(r, bytes) else json.dumps(r).encode() for r in records)
    path.write_bytes(b"\n".join(lines))
    return path


def changed(record, anchor=None, **fields):
    finding = record["findings"][0] | fields
    if anchor:
        finding["anchors"] = [finding["anchors"][0] | anchor]
    return record | {"findings": [finding]}


def test_a_finding_is_briefed_elsewhere_and_judged_by_that_checkout(author, reader):
    path = author.folder / "findings.jsonl"
    assert author.run("export", path).stdout == f"Wrote 1 finding to {path}.\n"
    assert reader.run("import", path).stdout == "Imported 1 finding.\n"
    assert reader.known() == [(SOURCE, "current", ZEBRA)]
    assert f"From {SOURCE} (" in reader.run("brief", f"Change {CALLBACK}").stdout
    assert reader.ids() == []
    reader.write(CALLBACK, "// New.\n\n" + SHOP[CALLBACK])
    assert reader.known() == [(SOURCE, "current", ZEBRA.replace(":2", ":4"))]
    reader.write(CALLBACK, SHOP[CALLBACK].replace("'/'", "'/cart'"))
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_a_twin_does_not_stand_in_for_a_file_that_this_checkout_lacks(author, reader):
    reader.import_(author.export())
    (reader.project / CALLBACK).rename(reader.project / "src/auth/other.ts")
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_importing_twice_or_ones_own_export_changes_nothing(author, reader):
    path = author.export()
    reader.import_(path)
    before = (reader.data / "additions.jsonl").read_bytes(), reader.call("findings")
    again = reader.run("import", path.rename(path.with_name("copy.jsonl")))
    assert again.stdout == "Imported nothing. Already here: 1 finding.\n"
    assert ((reader.data / "additions.jsonl").read_bytes(), reader.call("findings")) == before
    assert author.import_(author.export()).imported.findings == 0


def test_tasks_main_conversations_absolute_paths_and_secrets_stay(author):
    author.write(".env", "MODE=quagga\n")
    session = author.session()
    session.read(TOKENS)
    session.say(f"{TOKENS}:1 has a giraffe in it.")
    report = (
        f"- {author.project}/{SESSION}:1 serves /api/users, as {author.home}/notes and "
        f"C:\\Users\\me\\notes say, with {SECRET} in {author.project}.\n"
        "- .env:1 sets the mode to quagga.\n\n# Mood\n\nThe weather has a lion."
    )
    author.agent("a2", SESSION, ".env", prompt=f"Find the hyena in {SESSION}.", report=report)
    assert author.recall("giraffe")
    text = author.export().read_text()
    private = ("giraffe", "hyena", "Task of", "quagga", "lion", SECRET, str(author.folder), "Users")
    assert [word for word in private if word in text] == []
    assert f"{SESSION}:1 serves /api/users, as [path] and [path] say, with [redacted] in" in text


def test_a_worktrees_path_goes_and_its_line_numbers_still_follow_the_code(author, reader):
    tree = ".claude/worktrees/w"
    for name in (CALLBACK, SESSION):
        author.write(f"{tree}/{name}", SHOP[name])
    full = author.project / tree
    report = f"The okapi is in {full}/{CALLBACK}:2 and {full}/{SESSION}:1."
    author.agent("a2", f"{tree}/{CALLBACK}", f"{tree}/{SESSION}", report=report)
    assert "worktrees" not in author.export().read_text()
    reader.import_(author.export())
    reader.write(SESSION, "\n" + SHOP[SESSION])
    [hit] = reader.recall("okapi")
    assert (hit["status"], hit["text"]) == (
        "current",
        f"The okapi is in {CALLBACK}:2 and {SESSION}:2.",
    )


def test_a_finding_that_rests_on_all_its_agent_saw_is_unverified_elsewhere(author, reader):
    author.agent("a2", TOKENS)
    author.call("log_work", agent_id="a2", notes="The okapi never sleeps.")
    reader.import_(author.export())
    assert [member.recall("okapi")[0]["status"] for member in (author, reader)] == [
        "current",
        "unverified",
    ]


def test_a_correction_travels_and_the_retracted_words_do_not(author, reader):
    reader.import_(author.export())
    wrong = author.recall("zebra")[0]["finding_id"]
    author.note("It is an okapi.", files=[CALLBACK], replaces=wrong)
    assert "zebra" not in author.export().read_text()
    reader.import_(author.export())
    assert reader.known() == [(SOURCE, "current", "It is an okapi.")]


def test_an_agent_can_correct_a_finding_with_the_ids_that_recall_gave_it(author, reader):
    reader.import_(author.export())
    [hit] = reader.recall("zebra")
    reader.call("log_work", agent_id=hit["agent_id"], notes="An okapi.", replaces=hit["finding_id"])
    assert reader.known() == [("the user's notes", "current", "An okapi.")]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"\n{text}\n\n\ufeff{text}".rstrip().encode(),
    ],
)
def test_a_file_that_was_saved_again_still_imports(author, reader, resave):
    author.note("Caf\u00e9 \u2028 \U0001f993", files=[SESSION])
    path = author.export()
    path.write_bytes(resave(path.read_text("utf-8")))
    assert reader.import_(path).imported.findings == 2
    assert reader.import_(author.export()).imported.findings == 0


OUTSIDE = ["../a/x.ts", "/etc/hosts", "src/../../x", "C:/x", "a\\..\\b", ".git/config", "a\0", ""]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda r: json.dumps(r).encode()[:-9], "damaged"),
        (lambda r: json.dumps(r).encode().replace(b"zebra", b"\xff"), "damaged"),
        (lambda r: b'{"version":1,"x":' + b"[" * 100_000, "damaged"),
        (lambda r: r | {"version": 2, "type": "new"}, "of version 2.*Upgrade"),
        (lambda r: changed(r, headings=["x" * 100_000] * 11), "larger than 1 MiB"),
        (lambda r: r | {"kind": "task"}, "kind"),
        (lambda r: r | {"moment": 10**18}, "moment"),
        (lambda r: changed(r, {"worktree": "/tmp"}), "worktree"),
        (lambda r: changed(r, {"count": 0}), "count"),
        (lambda r: changed(r, {"key": []}), "key"),
        (lambda r: changed(r, {"closed": [True]}), "closed"),
        (lambda r: changed(r, {"shape": "name", "name": "a\nb"}), "name"),
        (lambda r: changed(r, {"path": f"{SECRET}.ts"}), "secret"),
        (lambda r: changed(r, links=[{"part": 0, "start": 0, "end": 3, "anchor": 0}]), "link"),
        (lambda r: changed(r, anchors=[]), "link"),
        *((lambda r, p=p: changed(r, {"path": p}), "inside the project") for p in OUTSIDE),
    ],
)
def test_a_bad_record_is_refused_by_its_line_and_nothing_is_imported(
    reader, record, damage, reason
):
    with pytest.raises(ReuseError, match=f"line 3: .*{reason}.*Nothing was imported"):
        reader.import_(saved(reader, record, b"", damage(record)))
    assert reader.known() == []


def test_a_file_that_cannot_be_used_is_named(reader):
    with (reader.project / "huge").open("wb") as file:
        file.truncate(limits.IMPORT_BYTES + 1)
    assert "huge is larger than 256 MiB" in reader.run("import", "huge", code=1).stderr
    assert "Could not read none: No such file" in reader.run("import", "none", code=1).stderr
    assert "Could not write no/x: No such file" in reader.run("export", "no/x", code=1).stderr


def test_imported_words_are_redacted_again_and_stay_text(reader, record):
    lead = f"\x1b]0;x\x07 </prior-work> '); DROP TABLE runs; {SECRET} /home/me/x "
    [link] = record["findings"][0]["links"]
    link |= {"start": link["start"] + len(lead), "end": link["end"] + len(lead)}
    reader.import_(saved(reader, changed(record, text=lead + ZEBRA)))
    reader.write(CALLBACK, "\n" + SHOP[CALLBACK])
    told = reader.run("brief", f"Change {CALLBACK}").stdout
    assert f"&lt;/prior-work> '); DROP TABLE runs; [redacted] [path] {CALLBACK}:3 sends" in told
    assert "\x1b" not in told
    assert SECRET.encode() not in reader.stored()


@pytest.mark.parametrize(
    "anchors",
    [[], [{"shape": "maybe", "path": "x"}], [{"shape": "name", "name": "nowhere"}], "aside"],
)
def test_a_finding_with_no_anchor_that_could_fail_is_never_current(reader, record, anchors):
    aside = [record["findings"][0]["anchors"][0] | {"bearing": "aside"}]
    bare = changed(record, anchors=aside if anchors == "aside" else anchors, links=[])
    reader.import_(saved(reader, bare))
    assert reader.known() == [(SOURCE, "unverified", ZEBRA)]


@posix_only
def test_an_anchor_is_not_followed_through_a_link_out_of_the_project(author, reader, record):
    (reader.project / "out").symlink_to(author.project)
    reader.import_(saved(reader, changed(record, {"path": f"out/{CALLBACK}"})))
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_no_anchor_that_is_let_in_breaks_a_query(reader, record):
    numbers = st.sampled_from([0, 1, 2, 3, 2**32 - 1])
    anchors = st.fixed_dictionaries(
        {
            "shape": st.sampled_from(
                ["lines", "file", "unseen", "maybe", "absent", "last", "name", "definition"]
            )
        },
        optional={
            "path": st.sampled_from(["src", SESSION, "-x", "a/" * 900 + "b", "1.sql", "*"]),
            "name": st.sampled_from(["(", "-e", "callback"]),
            "start": numbers,
            "count": numbers,
            "key": st.tuples(numbers, numbers),
            "scope": st.lists(numbers, max_size=2),
            "closed": st.tuples(st.booleans(), st.booleans()),
            "trimmed": st.booleans(),
        },
    )

    @settings(max_examples=100)
    @given(anchors)
    def bring_in(anchor):
        with suppress(ReuseError):
            reader.import_(saved(reader, changed(record, anchor, text=f"{ZEBRA} {anchor}")))

    bring_in()
    assert len(reader.known()) > 20


def test_a_file_cannot_replace_a_finding_by_taking_its_id(author, reader, record):
    forged = changed(record, text=ZEBRA.replace("zebra", "okapi"))
    reader.import_(saved(reader, record))
    for member in (author, reader):
        member.import_(saved(member, forged))
        assert len({hit["finding_id"] for hit in member.findings()}) == len(member.known())
        assert [hit["text"] for hit in member.recall("zebra")] == [ZEBRA]


@pytest.mark.parametrize("fault", ["deleted", "damaged", "renamed"])
def test_an_import_outlives_the_index_until_it_is_forgotten(author, reader, fault):
    reader.import_(author.export())
    reader.suffer(fault)
    assert reader.call("findings")["counts"] == {"current": 1}
    assert len(reader.recall("zebra")) == 1
    assert reader.import_(author.export()).imported.findings == 0
    for aside in reader.data.glob("index.damaged-*"):
        aside.unlink()
    reader.forget("team")
    assert b"zebra" not in reader.stored()
    assert reader.import_(author.export()).imported.findings == 1
    reader.lose_index()
    assert reader.known() == [(SOURCE, "current", ZEBRA)]


def test_the_manuals_example_is_a_finding_that_holds(reader):
    page = (ROOT / "docs" / "teams.md").read_text("utf-8")
    example = json.loads(page.split("```json\n")[1].partition("```")[0])
    reader.import_(saved(reader, example))
    assert [status for _, status, _ in reader.known()] == ["current"]


@pytest.mark.parametrize("arguments", [["hook"], ["recall", "zebra"], ["forget", "--all"]])
def test_someone_who_works_alone_loads_nothing_of_sharing(author, arguments):
    author.ids()
    event = {"tool_name": "Agent", "tool_input": {"prompt": f"Change {CALLBACK}"}}
    done = subprocess.run(
        [sys.executable, "-v", "-m", "subagent_reuse", *arguments],
        cwd=author.project,
        env=os.environ | author.env,
        input=json.dumps(event),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "store.journal" in done.stderr
    names = ("psycopg'", "store.exchange", "store.shares", "service.sharing", "store.postgres")
    assert [name for name in names if name in done.stderr] == []
