"""What the user has denied or not committed stays on the machine, and what is withdrawn goes."""

import json
import shutil

import pytest

from subagent_reuse.team.files import Tally
from tests.support.members import ZEBRA, Member, sync
from tests.support.world import CALLBACK, SESSION, TOKENS, posix_only, tick

ROW = "Quagga Ltd owes 900"
REPORT = f"{SESSION} fails for {ROW}."
PRIVATE = {
    "ignored": "data/customers.csv",
    "untracked": "src/customers.csv",
    "outside": "../customers.csv",
    "denied": "billing/customers.csv",
    "nested repository": "vendor/customers.csv",
    "secrets": "config/credentials.json",
}


def deny(member, *patterns):
    member.settings.parent.mkdir(exist_ok=True)
    rules = [f"Read({pattern})" for pattern in patterns]
    member.settings.write_text(json.dumps({"permissions": {"deny": rules}}))


@pytest.fixture
def author(world):
    author = Member(world.folder / "author")
    author.write(".gitignore", "data/\n")
    for kind in ("ignored", "denied", "secrets", "outside"):
        author.write(PRIVATE[kind], f"{ROW}\n")
    author.commit()
    for kind in ("untracked", "nested repository"):
        author.write(PRIVATE[kind], f"{ROW}\n")
    author.commit(cwd=author.project / "vendor")
    deny(author, "./billing/**")
    author.agent("a1", CALLBACK, report=ZEBRA)
    return author


def assert_only_the_zebra_leaves(member):
    records = [json.loads(line) for line in member.export().read_bytes().splitlines()]
    assert [[found["text"] for found in one.get("findings", ())] for one in records] == [[ZEBRA]]


def shell(command, output=ROW):
    def run(agent, path):
        given = {"command": command.format(path=path, folder=path.rpartition("/")[0])}
        agent.result(agent.call("Bash", given), output.format(path=path))

    return run


WAYS_TO_SEE = {
    "Read": lambda agent, path: agent.read(path),
    "Grep": lambda agent, path: agent.result(
        agent.call("Grep", {"pattern": "owes", "output_mode": "content"}), f"{path}:1:{ROW}"
    ),
    "cat": shell("cat {path}"),
    "a program": shell("python show.py --input={path} | sort"),
    "grep": shell("grep -r owes . ..", "{path}:" + ROW),
    "a wildcard": shell("sort {folder}/c*"),
}


@pytest.mark.parametrize("way", WAYS_TO_SEE)
def test_nothing_leaves_from_an_agent_that_saw_a_private_file(author, way):
    for at, path in enumerate(PRIVATE.values()):
        session = author.session()
        agent = session.spawn("Look.", "A task", agent_id=f"b{at}").read(SESSION)
        WAYS_TO_SEE[way](agent, path)
        session.collect(agent, REPORT)
        author.call("log_work", agent_id=f"b{at}", notes=f"{ROW}.", files_read=[TOKENS])
    assert_only_the_zebra_leaves(author)
    said = author.run("export", author.folder / "x").stdout
    assert f"Left out {2 * len(PRIVATE)} findings: only findings whose files are all" in said


@pytest.mark.parametrize("way", ["Read", "Grep", "a program"])
@pytest.mark.parametrize("kind", ["ignored", "untracked", "outside"])
def test_that_holds_after_the_file_is_deleted(author, kind, way):
    session = author.session()
    agent = session.spawn("Look.", "A task").read(SESSION)
    WAYS_TO_SEE[way](agent, PRIVATE[kind])
    session.collect(agent, REPORT)
    tick()
    (author.project / PRIVATE[kind]).unlink()
    assert_only_the_zebra_leaves(author)


@pytest.mark.parametrize("command", ["grep -rh owes data/", "sort ~/debts.txt", "sort ~/*.txt"])
def test_so_it_does_for_a_folder_and_for_the_home_folder(author, command, monkeypatch):
    monkeypatch.setenv("HOME", str(author.home))
    (author.home / "debts.txt").write_text(ROW)
    session = author.session()
    agent = session.spawn("Look.", "A task").read(SESSION)
    shell(command)(agent, "")
    session.collect(agent, REPORT)
    assert_only_the_zebra_leaves(author)


@posix_only
def test_a_tracked_link_does_not_make_its_target_public(author):
    (author.project / "link.csv").symlink_to(PRIVATE["ignored"])
    author.git("add", "link.csv")
    author.agent("a2", "link.csv", report=ROW)
    assert_only_the_zebra_leaves(author)


def test_ordinary_commands_keep_nothing_back(author):
    session = author.session()
    agent = session.spawn("Look.", "A task").read(SESSION)
    for command in (
        "/usr/bin/env grep -n 'console.log' src/auth/*.ts 2>/dev/null",
        f"cd {author.project} && ls lib/ && git log origin/main..HEAD",
        "find . -name tokens.ts",
    ):
        shell(command, "")(agent, "")
    session.collect(agent, f"{SESSION} suits Next.js and/or an okapi. Add src/new.ts.")
    assert b"okapi" in author.export().read_bytes()


def test_a_note_stays_if_it_declares_or_names_a_private_file(author):
    for at, path in enumerate(PRIVATE.values()):
        author.call("register_agent", description=ROW, agent_id=f"r{at}", files=[path])
        author.call("log_work", agent_id=f"r{at}", notes=f"{ROW}.")
        author.call("log_work", agent_id="notes", notes=f"{ROW}.", files_read=[path])
        author.note(f"{path} says that {ROW}.", SESSION)
        author.note(f"{(author.project / path).resolve()} says that {ROW}.")
    author.write("data/old/debts.csv", ROW)
    author.note(f"debts.csv says that {ROW}.")
    assert_only_the_zebra_leaves(author)


def test_a_finding_that_only_names_a_private_file_stays_without_the_rest_of_its_report(author):
    report = f"## One\n\n{ZEBRA}\n\n## Two\n\nSee {PRIVATE['ignored']}."
    author.agent("a1", CALLBACK, report=report)
    assert b"customers" not in author.export().read_bytes()
    assert b"## One" in author.export().read_bytes()


@pytest.mark.parametrize("kind", ["ignored", "outside"])
def test_the_retraction_and_the_correction_of_a_private_finding_stay(author, kind):
    author.agent("a2", PRIVATE[kind], report=f"{ROW}.")
    author.note("Quagga Ltd has paid.", replaces=author.recall("quagga")[0]["finding_id"])
    assert_only_the_zebra_leaves(author)


def test_a_report_rests_on_what_was_read_in_a_transcript_that_is_gone(author):
    first = author.agent("a2", PRIVATE["outside"], age=900)
    author.ids()
    first.path.unlink()
    author.agent("a2", SESSION, report=REPORT)
    assert_only_the_zebra_leaves(author)


def test_outside_git_only_notes_without_files_leave(author):
    shutil.rmtree(author.project / ".git")
    author.note("A gnu.", SESSION)
    author.note("An okapi.")
    assert json.loads(author.export().read_bytes())["findings"][0]["text"] == "An okapi."


def test_nothing_leaves_while_git_cannot_say_what_it_tracks(author):
    (author.project / ".git" / "index").write_bytes(b"junk")
    assert "not known which files may be shared" in author.run("export", "x", code=1).stderr


def test_a_rule_withdraws_what_was_sent_for_as_long_as_it_stands(team, a, b):
    sync(a, b)
    deny(a, "callback.ts")
    assert (sync(a, b).received, team.rows(), b.known()) == (Tally(withdrawals=1), [], [])
    deny(a)
    assert sync(a, b).received == Tally(findings=1)


def test_a_readers_own_rule_hides_a_teammates_finding(a, b):
    sync(a, b)
    deny(b, "callback.ts")
    assert (b.known(), "zebra" in b.briefing(ZEBRA)) == ([], False)


def test_what_was_sent_follows_what_git_tracks_but_outlasts_its_file(team, a):
    a.write("draft.ts", "x\n")
    a.agent("a2", "draft.ts", report="draft.ts has an okapi.")
    assert a.sync().sent == Tally(findings=1)
    a.commit()
    assert a.sync().sent == Tally(findings=1)
    a.git("rm", CALLBACK)
    assert a.sync().sent == Tally()
    a.git("rm", "--cached", "draft.ts")
    assert a.sync().sent == Tally(withdrawals=1)


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize("how", ["forget", "retract", "leave", "forget team", "reader leaves"])
def test_no_byte_is_left_of_a_teammates_finding_that_was_in_a_briefing(a, b, how, is_damaged):
    sync(a, b)
    assert "zebra" in b.briefing(ZEBRA)
    if is_damaged:
        b.suffer("damaged")
        b.ids()
    assert b"zebra" in b.stored()
    if how == "forget":
        a.forget("a1")
    elif how == "retract":
        a.retract(a.recall("zebra")[0]["finding_id"])
    elif how == "leave":
        a.sharing.leave()
    if how == "forget team":
        b.forget("team")
    elif how == "reader leaves":
        b.sharing.leave()
    else:
        sync(b) if how == "leave" else sync(a, b)
    assert b"zebra" not in b.stored()
    b.run("report", "--html", b.data / "page.html")
    assert b"sends the zebra" not in b.stored()
