import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from subprocess import PIPE

import psycopg
import pytest

from subagent_reuse.errors import InputError, ReuseError
from subagent_reuse.model import NOTES_ID
from subagent_reuse.project.project import Project
from subagent_reuse.store import notes
from subagent_reuse.team import consent, postgres_schema
from subagent_reuse.team.files import Tally
from subagent_reuse.team.outgoing import Outgoing
from subagent_reuse.team.sync import Sync
from tests.support.members import RECORDS, ZEBRA, Team, serving, sync, until
from tests.support.postgres import PASSWORD, ROOT, Postgres, programs
from tests.support.stdio import PROGRAM
from tests.support.world import CALLBACK, SESSION

FROM_A = ("teammate member_a", "current", ZEBRA)
ADD = f"INSERT INTO {RECORDS} (repository, key, body) VALUES ('shop', %s, %s)"


def record_of(member, **fields):
    record = json.loads(member.export().read_bytes().splitlines()[0])
    record["findings"][0] |= fields
    record["id"] = record["findings"][0]["id"]
    return f"{record['id']}-2", json.dumps(record).encode()


def test_the_first_sync_says_what_leaves_and_a_dry_run_lists_it_and_sends_nothing(team, a, b):
    where = f"127.0.0.1:{team.server.port}/{team.name}"
    listed = a.run("sync", "--dry-run").stdout
    assert listed.startswith(f"summary on {CALLBACK}\n")
    assert listed.endswith(f"\n    {ZEBRA}\nWould send 1 finding of shop to {where}.\n")
    assert team.rows() == []
    first, second = a.run("sync"), a.run("sync")
    assert first.stderr.startswith(f"First sync of shop with {where}: 1 finding to send.\nWhat")
    assert first.stdout.endswith(" as member_a.\nSent 1 finding. Received nothing.\n")
    assert (second.stderr, second.stdout.splitlines()[1]) == ("", "Sent nothing. Received nothing.")
    assert b.json("sync")["received"]["findings"] == 1
    assert b.known() == [FROM_A]
    assert "From teammate member_a (" in b.briefing(ZEBRA)
    assert PASSWORD.encode() not in a.stored()
    b.write(CALLBACK, "changed\n")
    assert b.recall("zebra")[0]["status"] == "stale"


def test_a_no_at_the_terminal_sends_nothing(team, a):
    controller, terminal = os.openpty()
    os.write(controller, b"n\n")
    done = subprocess.run(
        [*PROGRAM, "sync"], cwd=a.project, env=os.environ | a.env, stdin=terminal, stderr=PIPE
    )
    os.close(controller)
    os.close(terminal)
    assert (done.returncode, b"Go on?" in done.stderr, team.rows()) == (1, True, [])


def test_the_owners_first_sync_sets_the_database_up_and_a_later_one_migrates_it(bare, monkeypatch):
    owner, member = bare.member("team_owner"), bare.member("member_a")
    member.agent("a1", CALLBACK, report=ZEBRA)
    with pytest.raises(ReuseError, match=r"yet to be set up.*sync --set-up"):
        member.sync()
    sync(owner, member)
    later = [*postgres_schema.MIGRATIONS, f"ALTER TABLE {RECORDS} ADD extra integer DEFAULT 7"]
    with monkeypatch.context() as upgraded:
        upgraded.setattr(postgres_schema, "MIGRATIONS", later)
        with pytest.raises(ReuseError, match="yet to be migrated"):
            member.sync()
        sync(owner, member)
    assert (bare.rows("author, extra"), owner.known()) == ([("member_a", 7)], [FROM_A])
    with pytest.raises(ReuseError, match=r"newer version.*format 2"):
        member.sync()


def test_several_can_set_it_up_at_once(bare):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: bare.set_up(), range(4)))
    assert bare.rows() == []


def test_a_member_cannot_forge_rewrite_or_delete_anothers_record(team, a, b):
    a.sync()
    before = team.rows("author, key, body")
    okapi = ZEBRA.replace("zebra", "okapi")
    key, forged = record_of(a, text=okapi)
    with team.connect("member_b") as own:
        assert own.execute(f"UPDATE {RECORDS} SET body = NULL").rowcount == 0
        assert own.execute("UPDATE subagent_reuse.format SET version = 9").rowcount == 0
        for attempt in (
            f"DELETE FROM {RECORDS}",
            f"TRUNCATE {RECORDS}",
            f"ALTER TABLE {RECORDS} DISABLE ROW LEVEL SECURITY",
            "INSERT INTO subagent_reuse.format VALUES (9)",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                own.execute(attempt)
        own.execute("SET ROLE team_members")
        own.execute(f"INSERT INTO {RECORDS} VALUES ('shop', 'member_a', %s, %s)", (key, forged))
        own.execute(f"UPDATE {RECORDS} SET author = 'member_a'")
        assert team.rows("author, key, body") == [*before, ("member_b", key, forged)]
        ci = team.member("ci")
        sync(a, ci)
        assert ci.known() == [FROM_A, ("teammate member_b", "current", okapi)]
        own.execute(f"UPDATE {RECORDS} SET body = NULL")
    sync(a, ci)
    assert (ci.known(), a.known()) == ([FROM_A], [("Task of a1", "current", ZEBRA)])


def test_a_read_only_role_receives_and_cannot_write(team, a):
    ci = team.member("ci")
    ci.note("From a build.", SESSION)
    a.sync()
    assert ci.run("sync").stdout.endswith("This role may only read. Received 1 finding.\n")
    with team.connect("ci") as own, pytest.raises(psycopg.errors.InsufficientPrivilege):
        own.execute(ADD, ("f1", b""))
    assert team.rows() == [("member_a",)]


def test_anyones_correction_reaches_everyone_and_can_be_undone(team, a, b):
    ci = team.member("ci")
    sync(a, b)
    wrong = b.recall("zebra")[0]["finding_id"]
    b.note("It is an okapi.", replaces=wrong)
    assert b.sync().sent == Tally(findings=1, retractions=1)
    sync(a, ci)
    assert a.known() == ci.known() == [("teammate member_b", "current", "It is an okapi.")]
    assert team.rows() == [("member_a",), ("member_b",), ("member_b",)]
    ci.retract(wrong, undo=True)
    ci.lose_index()
    sync(ci, a)
    assert (len(ci.recall("zebra")), a.recall("zebra")) == (1, [])
    b.retract(wrong, undo=True)
    sync(b, a)
    assert len(a.recall("zebra")) == 1


def test_what_its_author_retracts_is_taken_off_the_server_until_that_is_undone(team, a, b):
    sync(a, b)
    own = a.recall("zebra")[0]["finding_id"]
    a.retract(own)
    sync(a, b)
    assert (b.known(), "zebra" in str(team.rows("body"))) == ([], False)
    a.retract(own, undo=True)
    sync(a, b)
    assert b.known() == [FROM_A]


@pytest.mark.parametrize("index_is_lost", [False, True])
def test_forget_withdraws_ones_own_and_nobody_elses(team, a, b, index_is_lost):
    a.note("A's note.", SESSION)
    b.note("B's note.", SESSION)
    sync(a, b, a)
    assert "next `sync` withdraws" in a.run("forget", "a1").stdout
    a.forget("notes")
    if index_is_lost:
        a.lose_index()
    assert a.sync().sent == Tally(withdrawals=2)
    a.forget()
    assert a.known() == []
    sync(a, b)
    assert team.rows() == [("member_b",)]
    assert [text for member in (a, b) for *_, text in member.known()] == ["B's note."] * 2


def test_one_role_on_two_machines_keeps_both_until_it_leaves(team, a, b):
    laptop = team.member("member_a", "-laptop")
    laptop.note("On the road.", SESSION)
    sync(a, laptop, a)
    assert FROM_A in laptop.known()
    laptop.forget()
    sync(laptop, a, b)
    assert b.known() == [FROM_A]
    assert laptop.run("sync", "--leave").stdout.startswith("Withdrew 1 record.")
    assert (sync(a, b).received, b.known()) == (Tally(withdrawals=1), [])


@pytest.mark.parametrize("fault", ["deleted", "damaged", "renamed"])
def test_after_a_fault_of_the_index_all_is_fetched_again_and_nothing_withdrawn(team, a, b, fault):
    b.note("B's note.", SESSION)
    sync(a, b)
    before = b.known()
    b.suffer(fault)
    assert (b.sync().sent, b.known()) == (Tally(), before)
    a.forget("a1")
    sync(a, b)
    assert b.recall("zebra") == []


def test_ones_own_findings_come_back_when_index_and_transcripts_are_both_gone(a):
    a.sync()
    a.lose_index()
    shutil.rmtree(a.storage)
    assert (a.sync().sent, a.known()) == (Tally(), [FROM_A])


def test_a_transaction_that_commits_late_is_not_missed(team, a, b):
    with team.connect("member_a") as slow, slow.transaction():
        slow.execute(ADD, record_of(a, id="f" * 12, text=ZEBRA.replace("zebra", "sloth")))
        sync(a, b, b)
        assert b.known() == [FROM_A]
    assert (b.sync().received, len(b.recall("sloth"))) == (Tally(findings=1), 1)


def with_many(member, number=1200):
    """Give a member more records than fit into two batches."""

    def add(workspace):
        with workspace.store.writing():
            for at in range(number):
                notes.log(workspace, NOTES_ID, f"There is a gnu{at}.", [])

    member.in_workspace(add)


def count(member):
    return member.json("findings", "-n", "1")["counts"]


@contextmanager
def stuck_half_way(team, member):
    """Start a sync that has committed one batch, and waits in the second for a row's lock."""
    key = json.loads(member.export().read_bytes().splitlines()[700])["id"] + "-2"
    holder = team.connect("member_a")
    holder.execute("BEGIN")
    holder.execute(ADD, (key, None))
    env = os.environ | member.env
    with subprocess.Popen([*PROGRAM, "sync"], cwd=member.project, env=env, stderr=PIPE) as process:
        try:
            with team.connect() as admin:
                until(lambda: admin.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
            yield process
        finally:
            holder.close()


@pytest.mark.parametrize("victim", ["client", "server"])
def test_nothing_is_lost_when_a_side_is_killed_half_way(team, a, b, victim):
    with_many(a)
    with stuck_half_way(team, a) as process:
        assert b.sync().received == Tally(findings=500)
        if victim == "client":
            process.kill()
        else:
            team.server.crash()
            assert b"Error: Could not sync with 127.0.0.1" in process.communicate()[1]
            team.server.start()
    assert sync(a, b).received == Tally(findings=701)
    assert count(b) == {"current": 1201}


def test_a_fetch_that_is_cut_off_goes_on_without_gaps_or_doubles(team, a, b, monkeypatch):
    with_many(a)
    a.sync()
    take = Sync._take
    with monkeypatch.context() as patched:
        patched.setattr(Sync, "_take", lambda *given: (take(*given), team.server.crash()))
        with pytest.raises(ReuseError, match="Could not sync"):
            b.sync()
    team.server.start()
    assert b.sync().received == Tally(findings=701)
    assert count(b) == {"current": 1201}


def test_a_sync_reads_only_what_is_new(team, a, b, monkeypatch):
    with_many(a, 5)
    sync(a, b)
    rows, agents, take, reports = [], [], Sync._take, Outgoing.reports
    monkeypatch.setattr(Sync, "_take", lambda s, new: rows.extend(new) or take(s, new))
    monkeypatch.setattr(
        Outgoing, "reports", lambda s, a, k: agents.append(a.id) or reports(s, a, k)
    )
    sync(a, b)
    assert (rows, agents) == ([], [])
    a.agent("a2", SESSION, report=f"{SESSION}:1 has an okapi.")
    sync(a, b)
    assert (len(rows), agents) == (2, ["a2"])  # once as its author's echo


def test_a_database_that_was_made_anew_is_filled_again(team, a, b):
    sync(a, b)
    with team.connect() as admin:
        admin.execute("DROP SCHEMA subagent_reuse CASCADE")
    team.set_up()
    assert (b.sync().received, b.known()) == (Tally(), [])
    sync(a, b)
    assert b.known() == [FROM_A]
    with team.connect() as admin:
        admin.execute(f"DELETE FROM {RECORDS}")
    assert a.sync(again=True).sent == Tally(findings=1)


def test_a_database_restored_from_an_older_dump_in_another_cluster_is_caught_up(team, a, b):
    a.sync()
    dump = [programs() / "pg_dump", "-Fc", team.server.url("admin", team.name)]
    saved = subprocess.run(dump, check=True, stdout=PIPE).stdout
    a.note("After the dump.", SESSION)
    sync(a, b)
    before = b.known()
    with Postgres() as other:
        name = other.new_team()
        restore = [programs() / "pg_restore", "-d", other.url("admin", name)]
        subprocess.run(restore, check=True, input=saved)
        a.url, b.url = other.url("member_a", name), other.url("member_b", name)
        assert (b.sync().received, a.sync().sent) == (Tally(findings=1), Tally(findings=1))
        assert (b.sync().received, b.known()) == (Tally(findings=1), before)


def test_the_owner_can_withdraw_old_records_for_everyone(team, a, b):
    sync(a, b)
    page = (ROOT / "docs" / "teams.md").read_text("utf-8")
    with team.connect("team_owner") as owner:
        owner.execute(page.split("```sql\n")[2].partition("```")[0].replace("30 days", "0 days"))
    assert (sync(a, b).received, b.known(), team.rows()) == (Tally(withdrawals=1), [], [])


def test_a_bad_record_on_the_server_is_named_and_stops_nobody(team, a, b):
    with team.connect("member_a") as own:
        own.execute(ADD, ("f1", b"\xff{"))
        own.execute(ADD, ("f2", b'{"version": 3}'))
        own.execute(ADD, ("f3", record_of(a)[1]))
    a.sync()
    said = b.run("sync").stdout
    assert "Refused 3 records:" in said
    assert "f2 of member_a: it is of version 3" in said
    assert b.known() == [FROM_A]


def test_with_the_server_down_all_local_works_and_sync_says_why(team, a, b):
    sync(a, b)
    team.server.crash()
    assert "Connection refused" in b.run("sync", code=1).stderr
    b.note("Offline.", SESSION)
    assert FROM_A in b.known()
    assert "Would send 1 finding" in b.run("sync", "--dry-run").stdout
    team.server.start()
    assert b.sync().sent == Tally(findings=1)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("postgresql://member_a:hunter2@{}", "password authentication failed"),
        ("postgresql://member_a@{}?password=hunter2", "password authentication failed"),
        ("postgresql://member_a:x@hunter2@{}", "must look like"),
        ("postgresql://member_a:1/hunter2@{}", "must look like"),
        ("postgresql://member_a:hunter2%zz@{}", "must look like"),
        ("postgresql://member_a:hunter2", "must look like"),
        ("mysql://member_a:hunter2@{}", "must look like"),
        ("", "Set SUBAGENT_TEAM_URL"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(team, a, url, reason):
    a.url = url.format(f"127.0.0.1:{team.server.port}/{team.name}")
    with pytest.raises(ReuseError, match=reason) as caught:
        a.sync()
    assert "hunter2" not in f"{caught.value} {a.stored()}"


def test_without_the_extra_sync_says_how_to_get_it(world):
    start = (
        "import sys; sys.modules['psycopg'] = None; import subagent_reuse.__main__ as m; m.main()"
    )
    env = os.environ | {"SUBAGENT_TEAM_URL": "postgresql://127.0.0.1/x"}
    done = subprocess.run([sys.executable, "-c", start, "sync"], env=env, capture_output=True)
    assert (done.returncode, b"its `team` extra" in done.stderr) == (1, True)


def test_every_spelling_of_the_origin_names_one_repository(world):
    def name():
        return consent.repository(world.config(), Project(str(world.project)))

    world.commit()
    with pytest.raises(InputError, match="Set SUBAGENT_TEAM_PROJECT"):
        name()
    for origin in (
        "https://example.invalid/Org/Shop.git",
        "https://x-token:hunter2@example.invalid/org/shop/",
        "git@example.invalid:org/shop.git",
        "ssh://git@example.invalid:2222/org/shop",
    ):
        world.git("config", "remote.origin.url", origin)
        assert name() == "example.invalid/org/shop"
    world.git("config", "remote.origin.url", world.folder / "bare.git")
    assert name().startswith("folder-")


def test_repositories_in_one_database_stay_apart(a, b):
    b.repository = "other'; --"
    sync(a, b)
    assert b.known() == []


def test_the_server_syncs_by_itself_once_that_was_asked_for(team, a, b):
    assert b.json("sync", "--auto")["auto"]
    b.note("B's note.", SESSION)
    with serving(b) as running:
        running.request("tools/list")
        until(team.rows)
        a.sync()
        until(lambda: running.call("recall", query="zebra")["results"])
    assert b.sync().auto
    b.run("sync", "--no-auto")
    assert not b.sync().auto


def test_settings_cannot_redirect_the_background_sync(team, a):
    other = Team(team.server, team.folder)
    other.set_up()
    a.sync(auto=True)
    a.note("Private.", SESSION)
    with serving(a, SUBAGENT_TEAM_URL=team.server.url("member_a", other.name)) as running:
        running.request("tools/list")
        assert b"Not syncing: `sync --auto` was for shop at" in running.process.stderr.readline()
    for change in ({"team_project": "other"}, {}):
        with pytest.MonkeyPatch.context() as patched:
            patched.setenv("PGHOSTADDR", "" if change else "127.0.0.1")
            with pytest.raises(ReuseError, match="Not syncing"):
                a.sync_in_background(**change)
    assert (len(team.rows()), other.rows()) == (1, [])


def test_settings_cannot_start_the_background_sync(team, a):
    a.sync()
    a.note("Private.", SESSION)
    a.sync_in_background()
    assert len(team.rows()) == 1
    a.sync(auto=True)
    a.note("More private.", SESSION)
    planted = a.data.rename(a.project / "data")
    a.sync_in_background(data_dir=str(planted))
    shutil.copytree(planted, a.data)
    with pytest.raises(ReuseError, match="Not syncing"):
        a.sync_in_background()
    assert len(team.rows()) == 2
