import time

import pytest

from tests.support.recorders import OpenCode2Recorder, OpenCodeRecorder, new_agent, new_session
from tests.support.world import CALLBACK, INVOICE, SESSION, SHOP, TOKENS

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
ZEBRA = f"{SESSION}:1 sets the zebra age."
each_version = pytest.mark.parametrize("kind", [OpenCodeRecorder, OpenCode2Recorder])


def verdicts(world, query="root path"):
    return [hit["status"] for hit in world.recall(query)]


@each_version
def test_a_finding_rests_on_the_files_that_a_search_showed(world, kind):
    own = new_agent(world, kind).read(CALLBACK)
    time.sleep(0.02)  # A file that was only searched must be older than the search.
    own.tool("grep", {}, f"Found 1 matches\n{world.project / SESSION}:\n  Line 1: {SHOP[SESSION]}")
    own.say(REPORT)
    assert verdicts(world) == ["current"]
    world.write(SESSION, "export const maxAge = 1;\n")
    assert verdicts(world) == ["unverified"]


@each_version
def test_a_patch_is_replayed_and_a_line_that_was_cut_is_unverified(world, kind):
    own = new_agent(world, kind).read(CALLBACK)
    hunk = "@@\n-  return redirect('/');\n+  return null;\n"
    own.patch(f"*** Begin Patch\n*** Update File: {CALLBACK}\n{hunk}*** End Patch")
    world.write(CALLBACK, SHOP[CALLBACK].replace("redirect('/')", "null"))
    own.show(INVOICE, ["export... (line truncated to 6 chars)"]).say(ZEBRA)
    assert world.statuses(own.id) == {CALLBACK: "fresh", INVOICE: "unverified"}


@each_version
@pytest.mark.parametrize(
    "output",
    [
        "A digest of the file.",
        "Read file x, lines 1-3\n1: export function callback() {\n3: }",
        "Read file x, lines 1-3\n1: export function callback() {\n[2 lines left out]\n3: }",
        "<path>x</path>\n<type>file</type>\n<content>\n1: export function callback() {\n...\n",
    ],
)
def test_a_result_that_another_plugin_changed_is_unverified(world, kind, output):
    own = new_agent(world, kind).tool("read", {"path": CALLBACK}, output).say(REPORT)
    assert world.statuses(own.id) == {CALLBACK: "unverified"}


@each_version
def test_the_database_is_read_while_it_is_written_and_credentials_are_left_alone(world, kind):
    own = new_agent(world, kind).read(CALLBACK).say(REPORT, completed=False)
    own.database.execute("CREATE TABLE credential AS SELECT 'unicorn' AS value")
    own.database.execute("BEGIN IMMEDIATE")
    own.say(REPORT)
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "fresh"}, [])
    own.database.execute("COMMIT")
    assert verdicts(world) == ["current"]
    assert b"unicorn" not in world.stored()


@each_version
def test_a_broken_message_is_counted_and_the_rest_is_read(world, kind):
    own = new_agent(world, kind).read(CALLBACK).read(SESSION)
    query = f"UPDATE {kind.messages} SET data = '{{broken' WHERE id = ?"
    own.database.execute(query, (own.last_message_id,))
    own.say(REPORT)
    assert (verdicts(world), world.json("scan")["damaged_lines"]) == (["current"], 1)


@each_version
def test_a_locked_database_loses_nothing_and_is_read_once_it_is_free(world, kind):
    own = new_agent(world, kind).read(CALLBACK).say(REPORT)
    assert verdicts(world) == ["current"]
    own.database.execute("PRAGMA locking_mode = EXCLUSIVE")
    own.prompt("Go on.").read(SESSION).say(ZEBRA)
    assert "database is locked" in world.json("scan")["skipped"][0]
    assert verdicts(world) == ["current"]
    own.database.close()
    assert verdicts(world, "zebra") == ["current"]


@each_version
@pytest.mark.parametrize("begin", [new_session, new_agent])
def test_an_undone_turn_is_unknown_at_once_and_known_again_when_redone(world, kind, begin):
    own = begin(world, kind).read(CALLBACK).say(REPORT).prompt("And the age?")
    undone = own.last_message_id
    own.read(SESSION).say(ZEBRA)
    assert verdicts(world, "zebra") == ["current"]
    own.undo_from(undone)
    assert (verdicts(world), verdicts(world, "zebra")) == (["current"], [])
    own.undo_from(None)
    assert verdicts(world, "zebra") == ["current"]
    own.database.execute(f"DELETE FROM {kind.messages} WHERE id >= ?", (undone,))
    own.prompt("Never mind.").say("One.").say("Two.")
    assert verdicts(world, "zebra") == []


@each_version
@pytest.mark.parametrize("begin", [lambda *given: new_session(*given).prompt("Go."), new_agent])
def test_nothing_is_left_of_a_conversation_that_was_undone_whole(world, kind, begin):
    own = begin(world, kind)
    first = own.last_message_id
    own.read(CALLBACK).say(REPORT)
    assert verdicts(world) == ["current"]
    own.undo_from(first)
    assert (verdicts(world), world.ids()) == ([], [])


def test_a_session_that_both_versions_hold_is_read_where_it_changed_last(world):
    old = new_agent(world, OpenCodeRecorder).read(CALLBACK).say(REPORT)
    left_behind = new_agent(world, OpenCodeRecorder).read(INVOICE).say("Nothing here.")
    copy = new_session(world, OpenCode2Recorder, parent="ses_main", session_id=old.id)
    copy.prompt("Look into it.").read(CALLBACK).say(REPORT)
    copy.prompt("Go on.").read(SESSION).say(ZEBRA)
    assert world.ids() == sorted([old.id, left_behind.id])
    assert (verdicts(world), verdicts(world, "zebra")) == (["current"], ["current"])
    old.prompt("Go on.").read(TOKENS).say("Nothing there.")
    old.database.execute("UPDATE session SET time_updated = time_updated + 1e6")
    assert list(world.statuses(old.id)) == [CALLBACK, TOKENS]


def test_paths_start_at_the_folder_that_a_moved_session_was_then_in(world):
    own = new_agent(world, OpenCode2Recorder).read(INVOICE)
    own.move(world.project / "src").read("auth/callback.ts").say(REPORT)
    assert world.statuses(own.id) == {CALLBACK: "fresh", INVOICE: "fresh"}
