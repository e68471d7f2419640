import json
import re
import subprocess
import sys
import time

import pytest

from scripts import benchmark_readers
from subagent_reuse.transcripts import enabled_clients
from tests.support.recorders import CodexRecorder, OpenCodeRecorder
from tests.support.world import CALLBACK, INVOICE, SESSION, SHOP, posix_only

REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
QUESTION = f"Where does the callback in {CALLBACK} redirect the user?"
both = pytest.mark.parametrize("kind", [OpenCodeRecorder, CodexRecorder])


def session(world, kind, **options):
    enabled_clients.put(str(world.data), kind.name, str(kind.storage(world.home)))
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


def test_rewinding_in_codex_unlearns_only_what_was_undone(world):
    main = session(world, CodexRecorder).read(CALLBACK).read(INVOICE).say(REPORT)
    size = main.size
    main.read(SESSION).say(f"{SESSION}:1 sets the zebra age.")
    assert verdicts(world, "zebra") == ["current"]
    main = main.rewind(size).say("Hm.")
    assert (verdicts(world), verdicts(world, "zebra")) == (["current"], [])
    main = main.rewind(main.size).say("Well.")
    assert verdicts(world) == ["current"]
    main.say(f"{INVOICE}:1 counts the giraffes.")
    assert (verdicts(world), verdicts(world, "giraffes")) == (["current"], ["current"])
    assert world.json("scan", "--again")["damaged_lines"] == 0
    assert world.json("findings")["total"] == 2


@both
def test_a_forked_conversation_does_not_repeat_its_findings(world, kind):
    session(world, kind).read(CALLBACK).say(REPORT).fork().say("Hm.")
    assert verdicts(world) == ["current"]


def test_a_rollout_whose_first_line_is_being_written_is_no_fault(world):
    main = session(world, CodexRecorder)
    main.path.write_bytes(main.path.read_bytes()[:4096])
    assert world.json("scan")["skipped"] == []


def test_a_locked_database_loses_nothing_and_is_read_once_it_is_free(world):
    own = agent(world, OpenCodeRecorder).read(CALLBACK).say(REPORT)
    assert verdicts(world) == ["current"]
    own.database.execute("PRAGMA locking_mode = EXCLUSIVE")
    own.read(SESSION).say(f"{SESSION}:1 sets the zebra age.")
    assert "database is locked" in world.json("scan")["skipped"][0]
    assert "root path" in world.briefing(QUESTION)
    own.database.close()
    assert verdicts(world, "zebra") == ["current"]


def keep_json_files(world):
    database = OpenCodeRecorder.storage(world.home)
    enabled_clients.put(str(world.data), "opencode", str(database))
    (database.parent / "storage" / "session").mkdir(parents=True)


def rename_a_table(world):
    session(world, OpenCodeRecorder).database.execute("ALTER TABLE part RENAME TO piece")


def spoil_the_database(world):
    session(world, OpenCodeRecorder).database.close()
    OpenCodeRecorder.storage(world.home).write_bytes(b"not a database" * 100)


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (rename_a_table, "unknown version of OpenCode's storage, without part.data"),
        (keep_json_files, "JSON storage of an older OpenCode"),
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


@pytest.mark.parametrize(
    "event",
    [
        {"tool_name": "Agent", "tool_input": {"prompt": QUESTION}},
        {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": QUESTION},
    ],
)
def test_claude_codes_hook_imports_no_other_client(world, event):
    world.agent("a1", CALLBACK, report=REPORT)
    code = (  # Without the hook's deadline, which a busy machine can miss.
        "import os, sys; from subagent_reuse import __main__, hook;"
        "hook.answer(sys.stdin.buffer.read(), os.environ, print, 1e12)"
    )
    command = [sys.executable, "-X", "importtime", "-c", code]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    assert ("root path" in done.stdout, "clients.claude" in done.stderr) == (True, True)
    assert re.findall(r"codex|opencode|tomlkit|clients\.(?:threads|patches)", done.stderr) == []


def test_the_demo_opens_nothing_in_the_home_whatever_is_set_up(world):
    for kind in (OpenCodeRecorder, CodexRecorder):
        agent(world, kind).read(CALLBACK).say(REPORT)
    world.agent("a1", CALLBACK, report=REPORT)
    code = """
import os, runpy, sys
def note(event, arguments):
    if event in ("open", "os.scandir", "os.listdir", "sqlite3.connect"):
        print(arguments[0], file=sys.stderr)
sys.addaudithook(note)
runpy.run_module("subagent_reuse", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", code, "demo"], capture_output=True, text=True)
    assert (done.returncode, "index.db" in done.stderr) == (0, True)
    assert [line for line in done.stderr.splitlines() if str(world.home) in line] == []


@posix_only
@pytest.mark.parametrize("client", benchmark_readers.RECORDERS)
def test_the_benchmark_has_each_reader_learn_all_of_its_agents(client, capsys):
    benchmark_readers.measure(client, agents=9, runs=1)
    assert capsys.readouterr().out.startswith(f"| {client} | 9 | ")


def claude_prompts(world):
    main = world.session()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": main.session}
    event["transcript_path"] = str(main.path)
    return (
        lambda text: world.hook(event | {"prompt": text}),
        lambda: main.line(type="system", subtype="compact_boundary"),
    )


def prompt(world, main, text=QUESTION):
    """Call the hook as a prompt does, which the client then answers."""
    event = {"kind": "prompt", "session": main.id, "text": text}
    if main.name == "codex":
        event = {"hook_event_name": "UserPromptSubmit", "session_id": main.id, "prompt": text}
        event["transcript_path"] = str(main.path)
    reply = world.hook(event | {"cwd": str(world.project)}, main.name)
    time.sleep(0.002)  # OpenCode's times are in whole milliseconds.
    main.prompt(text).say("Hm.")
    return reply


def codex_prompts(world):
    main = session(world, CodexRecorder)
    return lambda text: prompt(world, main, text), main.compact


def opencode_prompts(world):
    main = session(world, OpenCodeRecorder)
    return lambda text: prompt(world, main, text), main.compact


@both
def test_a_fork_is_told_only_what_its_source_had_not_been_when_it_forked(world, kind):
    world.agent("a1", CALLBACK, report=REPORT)
    main = session(world, kind).prompt("Hello.").say("Hello.")
    early = main.fork()
    assert "root path" in str(prompt(world, main))
    assert prompt(world, main.fork().say("Hm.").fork()) == {}
    assert "root path" in str(prompt(world, early))
    assert "root path" in str(prompt(world, main.compact().fork()))
    assert "root path" in str(prompt(world, session(world, kind)))


@both
def test_a_fork_is_not_told_what_its_source_said_or_had_reported_to_it(world, kind):
    main = session(world, kind).read(SESSION).say(f"{SESSION}:1 sets the zebra age.")
    main.spawn("Look into it.", "find redirect").read(CALLBACK).say(REPORT)
    world.ids()
    asked = f"{QUESTION}\nWhat sets the zebra age in {SESSION}?"
    assert prompt(world, main.say("Hm.").fork(), asked) == {}
    told = str(prompt(world, session(world, kind), asked))
    assert ("root path" in told, "zebra" in told) == (True, True)


def test_opencodes_prompt_is_not_told_what_its_own_call_of_a_subagent_holds(world):
    world.agent("a1", CALLBACK, report=REPORT)
    main = session(world, OpenCodeRecorder)
    event = {"kind": "task", "session": main.id, "cwd": str(world.project), "text": QUESTION}
    assert "root path" in world.hook(event | {"call_id": "c1"}, "opencode")["addition"]
    assert prompt(world, main) == {}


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
