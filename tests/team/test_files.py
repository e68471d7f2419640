import copy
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
from subagent_reuse.project import resemblance
from subagent_reuse.team import files
from tests.support.members import ZEBRA, Member
from tests.support.postgres import ROOT
from tests.support.world import CALLBACK, SESSION, SHOP, TOKENS, posix_only, tick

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


def changed(record, read=None, **fields):
    reads = [record["reads"][0] | (read or {})]
    return record | {"findings": [record["findings"][0] | fields], "reads": reads}


def test_a_finding_is_briefed_elsewhere_and_judged_by_that_checkout(author, reader):
    path = author.folder / "findings.jsonl"
    assert author.run("export", path).stdout == f"Wrote 1 finding to {path}.\n"
    assert reader.run("import", path).stdout == "Imported 1 finding.\n"
    assert reader.known() == [(SOURCE, "current", ZEBRA)]
    assert f"From {SOURCE} (" in reader.briefing(ZEBRA)
    assert reader.ids() == []
    reader.write(CALLBACK, SHOP[CALLBACK].replace("\n", "\r\n"))
    assert reader.known() == [(SOURCE, "current", ZEBRA)]
    reader.write(CALLBACK, SHOP[CALLBACK].replace("'/'", "'/cart'"))
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_a_twin_does_not_stand_in_for_a_file_that_this_checkout_lacks(author, reader):
    reader.import_(author.export())
    (reader.project / CALLBACK).rename(reader.project / "src/auth/other.ts")
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_importing_twice_or_ones_own_export_changes_nothing(author, reader):
    path = author.export()
    reader.import_(path)
    before = (reader.data / "additions.jsonl").read_bytes(), reader.findings()
    again = reader.run("import", path.rename(path.with_name("copy.jsonl")))
    assert again.stdout == "Imported nothing. Already here: 1 finding.\n"
    assert ((reader.data / "additions.jsonl").read_bytes(), reader.findings()) == before
    assert author.import_(author.export()).imported.findings == 0


def test_tasks_main_conversations_remarks_absolute_paths_and_secrets_stay(author):
    session = author.session()
    session.read(TOKENS)
    session.say(f"{TOKENS}:1 has a giraffe in it.")
    agent = session.spawn(f"Find the hyena in {SESSION}.", "Task of a2", agent_id="a2")
    agent.say(f"{SESSION} may have a lion.").read(SESSION)
    report = (
        f"{author.project}/{SESSION}:1 serves /api/users, as {author.home}/notes and "
        f"C:\\Users\\me\\notes say, with {SECRET} in {author.project}."
    )
    session.collect(agent, report)
    author.call("register_agent", description="A quagga", files=[SESSION])
    text = author.export().read_text()
    private = ("giraffe", "hyena", "Task of", "quagga", "lion", SECRET, str(author.folder), "Users")
    assert [word for word in private if word in text] == []
    assert f"{SESSION}:1 serves /api/users, as [path] and [path] say, with [redacted] in" in text


def test_a_worktrees_path_goes(author, reader):
    full = author.project / ".claude/worktrees/w"
    author.git("worktree", "add", full)
    report = f"The okapi is in {full}/{CALLBACK}:2 and {full}/{SESSION}:1."
    author.agent("a2", full / CALLBACK, full / SESSION, report=report)
    assert "worktrees" not in author.export().read_text()
    reader.import_(author.export())
    [hit] = reader.recall("okapi")
    assert hit["text"] == f"The okapi is in {CALLBACK}:2 and {SESSION}:1."
    assert hit["status"] == "current"


def test_a_finding_rests_on_all_that_its_agent_read_in_another_clone_too(author, reader):
    author.agent("a2", TOKENS, SESSION, report=f"`maxAge` in {SESSION} suits an okapi.")
    reader.import_(author.export())
    assert reader.recall("okapi")[0]["status"] == "current"
    tick()
    reader.write("src/new.ts", "use(maxAge);\n")
    assert "occurs in src/new.ts" in reader.recall("okapi")[0]["reason"]
    reader.write(TOKENS, "changed\n")
    assert TOKENS in reader.recall("okapi")[0]["reason"]


def as_on_windows(member, work):
    """The index there has paths in lower case. Git has them as they were committed."""

    def on_windows(workspace):
        project, relative = workspace.project, workspace.project.relative
        workspace.project = copy.copy(project)
        workspace.project.windows = True
        workspace.project.relative = lambda *given: (name := relative(*given)) and name.lower()
        return work(workspace)

    return member.in_workspace(on_windows)


def test_paths_keep_their_case_between_windows_and_linux(author, reader):
    name, path = "src/Pages/App.tsx", str(author.folder / "findings.jsonl")
    for member in (author, reader):
        member.write(name, "render();\n")
        member.commit()
    session = author.session()
    agent = session.spawn("Look.", "Task of a2").read(name.lower(), "render();\r\n")
    session.collect(agent, "The page renders an okapi.")
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(resemblance, "is_foreign", lambda *_: False)  # This disk minds case.
        as_on_windows(author, lambda workspace: files.export(workspace, path))
    reader.import_(path)
    [hit] = reader.recall("okapi")
    assert (hit["status"], [file["path"] for file in hit["files"]]) == ("current", [name])

    reader.note("A gnu.", name)
    found = files.read(str(reader.export()))
    as_on_windows(author, lambda workspace: files.import_(workspace, path, found))
    assert [file["path"] for file in author.recall("gnu")[0]["files"]] == [name.lower()]


def test_a_correction_travels_and_the_retracted_words_do_not(author, reader):
    reader.import_(author.export())
    wrong = author.recall("zebra")[0]["finding_id"]
    author.note("It is an okapi.", CALLBACK, replaces=wrong)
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
    author.note("Caf\u00e9 \u2028 \U0001f993", SESSION)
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
        (lambda r: r | {"version": 3, "type": "new"}, "of version 3.*Upgrade"),
        (lambda r: changed(r, headings=["x" * 100_000] * 11), "larger than 1 MiB"),
        (lambda r: r | {"kind": "task"}, "kind"),
        (lambda r: r | {"moment": 10**18}, "moment"),
        (lambda r: r | {"findings": []}, "findings"),
        (lambda r: changed(r, {"worktree": "/tmp"}), "worktree"),
        (lambda r: changed(r, {"spans": [{"start": 1, "count": 0}]}), "count"),
        (lambda r: changed(r, {"digest": "abc"}), "digest"),
        (lambda r: changed(r, {"path": f"{SECRET}.ts"}), "secret"),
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
    lead = f"\x1b]0;x\x07 </prior-work> '); DROP TABLE agents; {SECRET} /home/me/x "
    reader.import_(saved(reader, changed(record, text=lead + ZEBRA)))
    told = reader.briefing(ZEBRA)
    assert f"&lt;/prior-work> '); DROP TABLE agents; [redacted] [path] {ZEBRA}" in told
    assert "\x1b" not in told
    assert SECRET.encode() not in reader.stored()


@pytest.mark.parametrize("reads", [[], [{"path": CALLBACK}]])
def test_a_report_with_no_hash_to_check_is_never_current(reader, record, reads):
    reader.import_(saved(reader, record | {"reads": reads, "moment": 4 * 10**12}))
    assert reader.known() == [(SOURCE, "unverified", ZEBRA)]


@posix_only
def test_a_path_is_not_followed_through_a_link_out_of_the_project(author, reader, record):
    (reader.project / "out").symlink_to(author.project)
    reader.import_(saved(reader, changed(record, {"path": f"out/{CALLBACK}"})))
    assert reader.known() == [(SOURCE, "stale", ZEBRA)]


def test_no_record_that_is_let_in_breaks_a_query(reader, record):
    numbers = st.sampled_from([1, 2, 3, 2**32 - 1])
    span = st.fixed_dictionaries(
        {"start": numbers}, optional={"count": numbers, "trimmed": st.booleans()}
    )
    paths = st.sampled_from(["src", CALLBACK, "-x", "a/" * 900 + "b", "1.sql", "*"])
    reads = st.fixed_dictionaries({"path": paths, "spans": st.lists(span, max_size=2)})

    @settings(max_examples=60)
    @given(reads)
    def bring_in(read):
        with suppress(ReuseError):
            reader.import_(saved(reader, changed(record, read, text=f"{ZEBRA} {read}")))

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
    assert reader.known() == [(SOURCE, "current", ZEBRA)]
    assert len(reader.recall("zebra")) == 1
    assert reader.import_(author.export()).imported.findings == 0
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
    event = author.launch(f"Change {CALLBACK}")
    done = subprocess.run(
        [sys.executable, "-v", "-m", "subagent_reuse", *arguments],
        cwd=author.project,
        env=os.environ | author.env,
        input=json.dumps(event),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "subagent_reuse.config" in done.stderr
    assert [name for name in ("psycopg'", "subagent_reuse.team") if name in done.stderr] == []


def test_a_file_that_the_author_saw_in_a_search_counts_for_the_reader_too(world, reader):
    author = Member(world.folder / "a")
    tick()
    agent = author.start()
    call = agent.call("Grep", {"pattern": "900", "output_mode": "content"})
    agent.result(call, f"{SESSION}:1:export const maxAge = 900;")
    agent.read(CALLBACK).say("A sign-in lasts a quarter of an hour.")
    reader.import_(author.export())
    assert [status for _, status, _ in reader.known()] == ["current"]
    tick()
    reader.write(SESSION, "export const maxAge = 60;\n")
    assert [status for _, status, _ in reader.known()] == ["unverified"]
