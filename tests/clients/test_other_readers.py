import json
import subprocess
import sys

import pytest

from subagent_reuse.clients import enrolment
from tests.support.recorders import CodexRecorder, OpenCodeRecorder
from tests.support.world import CALLBACK, INVOICE, SESSION, SHOP

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
QUESTION = f"Where does the callback in {CALLBACK} redirect the user?"
both = pytest.mark.parametrize("kind", [OpenCodeRecorder, CodexRecorder])


def session(world, kind, **options):
    enrolment.put(str(world.data), kind.name, str(kind.storage(world.home)))
    return kind.new_session(world.home, world.project, **options)


def agent(world, kind):
    return session(world, kind).spawn("Look into it.", "find redirect")


def verdicts(world, query="root path"):
    return [hit["status"] for hit in world.recall(query)]


@both
def test_an_agent_is_listed_with_its_client_and_its_finding_ends_with_the_code(world, kind):
    own = agent(world, kind).read(CALLBACK).say(REPORT)
    [listed] = world.call("list_agents")["agents"]
    assert (listed["client"], listed["description"]) == (kind.name, "find redirect")
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "fresh"}, ["current"])
    assert world.json("scan", "--all-projects")["agents"] == 1
    world.write(CALLBACK, SHOP[CALLBACK].replace("'/'", "'/home'"))
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "stale"}, ["stale"])


@both
def test_a_history_is_not_read_until_its_client_is_set_up(world, kind):
    kind.new_session(world.home, world.project).spawn("Go.", "x").read(CALLBACK).say(REPORT)
    assert world.ids() == []


@both
def test_edits_are_replayed(world, kind):
    own = agent(world, kind).read(CALLBACK).edit(CALLBACK, "'/'", "'/home'").say("Changed.")
    assert world.files(own.id)[CALLBACK] == {"status": "fresh", "modified": True}


@both
@pytest.mark.parametrize(
    "text", ["\n\n\nA = 1\nB = 2\nC = 3\nD = 4\nE = 5", "\r\n\r\n\r\nA = 1\r\n"]
)
def test_blank_first_lines_and_any_ending_leave_cited_lines_right(world, kind, text):
    world.write("odd.py", text)
    own = agent(world, kind).read("odd.py").say("odd.py:4 holds the zebra count.")
    assert (world.statuses(own.id), verdicts(world, "zebra")) == ({"odd.py": "fresh"}, ["current"])
    world.write("odd.py", text.replace("A = 1", "A = 9"))
    assert verdicts(world, "zebra") == ["stale"]


@both
def test_claude_code_is_briefed_without_a_scan_and_never_told_to_resume(world, kind):
    agent(world, kind).read(CALLBACK).say(REPORT)
    assert "root path" in world.briefing(QUESTION)
    routed = world.route_from(world.session(), CALLBACK)
    assert (routed["via"], "another client" in routed["reason"]) == ("brief", True)


@both
def test_a_main_conversation_is_learnt_in_steps_without_what_the_person_typed(world, kind):
    main = session(world, kind).prompt("My unicorn asks.").read(CALLBACK).read(SESSION).say("Hm.")
    assert verdicts(world) == []
    main.prompt("And?").say(REPORT)
    assert verdicts(world) == ["current"]
    main.compact().say(f"{SESSION}:1 sets the zebra age.")  # It no longer has that file's text.
    assert (verdicts(world), verdicts(world, "zebra"), world.ids()) == (["current"], [], [])
    assert b"unicorn" not in world.stored()


def test_codex_saw_only_what_reached_the_model(world):
    long = world.write("long.py", "".join(f"v{n} = '{'x' * 40}'\n" for n in range(1050)))
    own = agent(world, CodexRecorder).shell(f"cat {CALLBACK}", SHOP[CALLBACK], shown="3 lines")
    own.shell("cat long.py", long.read_text(), shown=long.read_text()).say(REPORT)
    assert world.statuses(own.id) == {CALLBACK: "unverified", "long.py": "unverified"}
    assert verdicts(world) == ["unverified"]


def test_a_codex_fork_repeats_neither_its_parent_nor_its_encrypted_task(world):
    main = session(world, CodexRecorder).read(CALLBACK).say(REPORT)
    copied = [json.loads(line) for line in main.path.read_text().splitlines()]
    fork = main.spawn("unicorn", "sum up", copied).read(INVOICE).say("The total is zero.")
    assert world.statuses(fork.id) == {INVOICE: "fresh"}
    assert [hit["agent_id"] for hit in world.recall("root path")] == ["main"]
    assert b"unicorn" not in world.stored()


def test_a_codex_line_is_read_once_it_is_whole_and_a_broken_one_is_counted(world):
    own = agent(world, CodexRecorder).read(CALLBACK)
    before = own.path.read_bytes() + b"{broken\n"
    own.say(REPORT)
    rest = own.path.read_bytes()[len(before) - 8 :]
    own.path.write_bytes(before + rest[:40])
    assert (verdicts(world), world.json("scan")["damaged_lines"]) == ([], 1)
    own.path.write_bytes(before + rest)
    assert verdicts(world) == ["current"]


def test_opencodes_searches_and_patches_count_but_a_cut_line_does_not(world):
    own = agent(world, OpenCodeRecorder).read(CALLBACK)
    own.tool("grep", {}, f"Found 1 matches\n{world.project / SESSION}:\n  Line 1: {SHOP[SESSION]}")
    hunk = "@@\n-  return redirect('/');\n+  return null;\n"
    patch = f"*** Begin Patch\n*** Update File: {CALLBACK}\n{hunk}*** End Patch"
    own.tool("apply_patch", {"patchText": patch})
    world.write(CALLBACK, SHOP[CALLBACK].replace("redirect('/')", "null"))
    cut = "1: export... (line truncated to 6 chars)\n\n(End of file - total 1 lines)"
    own.tool("read", {"filePath": INVOICE}, f"<path>x</path>\n<type>file</type>\n<content>\n{cut}")
    own.say(f"{SESSION}:1 sets the zebra age.")
    assert world.statuses(own.id) == {CALLBACK: "fresh", INVOICE: "unverified"}
    assert verdicts(world, "zebra") == ["current"]


def test_opencode_is_read_while_it_writes_and_its_credentials_are_left_alone(world):
    own = agent(world, OpenCodeRecorder).read(CALLBACK).say(REPORT, completed=False)
    own.database.execute("CREATE TABLE credential AS SELECT 'unicorn' AS value")
    own.database.execute("BEGIN IMMEDIATE")
    own.say(REPORT)
    assert (world.statuses(own.id), verdicts(world)) == ({CALLBACK: "fresh"}, [])
    own.database.execute("COMMIT")
    assert verdicts(world) == ["current"]
    assert b"unicorn" not in world.stored()


def test_what_was_undone_in_opencode_is_unlearnt(world):
    main = session(world, OpenCodeRecorder).read(CALLBACK).say(REPORT).prompt("Thanks.")
    assert verdicts(world) == ["current"]
    main.database.execute("DELETE FROM message WHERE rowid > 1")
    main.say("One.").say("Two.").say("Three.")
    assert verdicts(world) == []


def rename_a_table(world):
    session(world, OpenCodeRecorder).database.execute("ALTER TABLE part RENAME TO piece")


def spoil_the_database(world):
    session(world, OpenCodeRecorder).database.close()
    OpenCodeRecorder.storage(world.home).write_bytes(b"not a database" * 100)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (rename_a_table, "unknown version of OpenCode's storage, without part.data"),
        (spoil_the_database, "file is not a database"),
        (lambda world: session(world, OpenCodeRecorder, version="2.0.0"), "OpenCode 2.0.0"),
        (lambda world: session(world, CodexRecorder, history_mode="new"), "history_mode new"),
        (lambda world: session(world, CodexRecorder, id=7), "an unknown Codex format"),
    ],
)
def test_unknown_storage_is_named_by_doctor_and_stops_no_other_client(world, make, named):
    make(world)
    world.agent("a1", CALLBACK, report=REPORT)
    assert world.ids() == ["a1"]
    assert "root path" in world.briefing(QUESTION)
    checks = world.json("doctor", code=1)["checks"]  # Claude Code itself is not set up.
    assert [check["status"] for check in checks if named in check["detail"]] == ["warning"]


def test_claude_codes_hook_imports_no_other_client():
    code = (
        "import sys; from subagent_reuse import hook;"
        'hook.answer(b\'{"tool_name":"Agent","tool_input":{"prompt":"x"}}\', {}, print, 1e12);'
        "print([m for m in sys.modules if 'codex' in m or 'opencode' in m or 'tomlkit' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def claude_prompts(world):
    main = world.session()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": main.session}
    event["transcript_path"] = str(main.path)
    return (
        lambda text: world.hook(event | {"prompt": text}),
        lambda: main.line(type="system", subtype="compact_boundary"),
    )


def codex_prompts(world):
    main = session(world, CodexRecorder)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": main.id}
    event |= {"transcript_path": str(main.path), "cwd": str(world.project)}
    return lambda text: world.hook(event | {"prompt": text}, "codex"), main.compact


def opencode_prompts(world):
    main = session(world, OpenCodeRecorder)
    event = {"kind": "prompt", "session": main.id, "cwd": str(world.project)}
    return lambda text: world.hook(event | {"text": text}, "opencode"), main.compact


@pytest.mark.parametrize("begin", [claude_prompts, codex_prompts, opencode_prompts])
def test_a_prompt_gets_a_finding_once_between_compactions_and_is_not_stored(world, begin):
    world.agent("a1", CALLBACK, report=REPORT)
    ask, compact = begin(world)
    assert [ask(text) for text in ("Redirect.", f"Review this: {QUESTION}")] == [{}, {}]
    assert "root path" in str(ask(f"{QUESTION} My unicorn asks."))
    assert ask(QUESTION) == {}
    world.ids()  # Some time passes: a transcript's times are rounded down.
    compact()
    assert "root path" in str(ask(QUESTION))
    assert ask(QUESTION) == {}
    assert b"unicorn" not in world.stored()
