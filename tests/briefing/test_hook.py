"""Who is briefed, what the hook does when things go wrong, and its log."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from subagent_reuse.briefing.advice import TEXTS
from tests.support.stdio import PROGRAM
from tests.support.world import CALLBACK, SESSION, TOKENS, added, posix_only, start_event

TASK = f"Explain where {CALLBACK} redirects to after sign-in."
REPORT = f"{CALLBACK} hard-codes its target."
ADVICE = TEXTS["balanced"]


@pytest.fixture
def known(world):
    return world.agent("a1", CALLBACK, SESSION, TOKENS, prompt=TASK, report=REPORT)


def run_hook(world, event, **env):
    return added(json.loads(world.run("hook", stdin=json.dumps(event), **env).stdout or "{}"))


def test_with_nothing_known_an_explorer_gets_the_advice_and_its_call_is_left_alone(world):
    event = world.launch("Find the sign-in code.") | {"new_key": {"a": [1.5, None, "\ud83d"]}}
    briefing = (
        f"<prior-work>\nFrom subagent-reuse, a tool that the user has installed.\n\n{ADVICE}\n"
        "</prior-work>"
    )

    assert json.loads(world.run("hook", stdin=json.dumps(event)).stdout) == {
        "hookSpecificOutput": {"hookEventName": "SubagentStart", "additionalContext": briefing}
    }
    [entry] = world.json("briefings")["briefings"]
    assert (entry["description"], entry["text"]) == ("A task", briefing)


@pytest.mark.usefixtures("known")
def test_the_user_is_told_when_a_briefing_holds_findings(world):
    reply = world.hook(world.launch(TASK))
    assert reply["systemMessage"] == 'subagent-reuse: Briefed "A task" with 1 checked finding.'
    assert world.briefings()["briefings"][0]["text"] == added(reply)


@pytest.mark.parametrize("level", ["balanced", "tight"])
def test_the_level_of_advice_can_be_chosen(world, level):
    os.environ["SUBAGENT_ADVICE"] = level.upper()
    assert TEXTS[level] in world.briefing(TASK)


@pytest.mark.parametrize("level", ["balanced", "tight"])
def test_an_agent_that_may_edit_is_never_told_to_skip_tests(world, level):
    os.environ["SUBAGENT_ADVICE"] = level
    assert TEXTS[level] not in world.briefing("Write tests.", subagent_type="general-purpose")


@pytest.mark.usefixtures("known")
def test_with_the_advice_off_only_findings_are_told(world):
    os.environ["SUBAGENT_ADVICE"] = "off"
    assert (REPORT in world.briefing(TASK), ADVICE in world.briefing(TASK)) == (True, False)
    assert world.briefing("Find the invoices.") == ""


@pytest.mark.parametrize(
    ("listed", "briefed"),
    [("", "Explore Plan"), ("*", "Explore Plan db-expert"), ("DB-Expert, plan", "Plan db-expert")],
)
@pytest.mark.usefixtures("known")
def test_a_custom_agent_gets_nothing_until_its_type_is_listed(world, listed, briefed):
    os.environ["SUBAGENT_BRIEF_TYPES"] = listed
    types = ("Explore", "Plan", "db-expert")
    assert [kind for kind in types if world.briefing(TASK, subagent_type=kind)] == briefed.split()


REVIEWS = (
    *("Review code", "Audit code", "Verify the fix", "Code-review", "コードレビュー", "代码审查"),
    *("審核程式碼", "Revisar el código", "Auditoría del código", "Ревью кода", "Аудит кода"),
)


@pytest.mark.usefixtures("known")
@pytest.mark.parametrize(
    "given",
    [
        {"prompt": f"{TASK} [no-brief]"},
        {"prompt": f"{TASK}\n\n<prior-work>\nAlready there.\n</prior-work>"},
        {"prompt": f"Review this change. {TASK}"},
        {"subagent_type": "fork"},
        {"subagent_type": "code-reviewer"},
        {"subagent_type": "securityAuditor"},
        *({"description": description} for description in REVIEWS),
    ],
)
def test_forks_reviews_and_those_that_opt_out_get_nothing(world, given):
    os.environ["SUBAGENT_BRIEF_TYPES"] = "*"
    assert world.briefing(**{"prompt": TASK} | given) == ""
    assert world.briefings()["unbriefed_total"] == 1


def test_a_preview_is_no_review(world):
    assert ADVICE in world.briefing(TASK, description="Explore the print preview")


@pytest.mark.usefixtures("known")
def test_a_disabled_project_is_neither_scanned_nor_briefed_until_it_is_enabled(world):
    world.run("disable")
    assert world.briefing(TASK) == ""
    assert world.json("scan")["agents"] == 0
    assert b"hard-codes" not in world.stored()
    world.run("enable")
    assert REPORT in world.briefing(TASK)


def foreground(world, *calls):
    """Record calls that wait for their agents, and return what each agent is told."""
    session = world.session()
    for given in calls:
        session.call("Agent", {"description": "A task", "subagent_type": "Explore"} | given)
    types = [given.get("subagent_type", "Explore") for given in calls]
    return [added(world.hook(start_event(session, f"e{at}", t))) for at, t in enumerate(types)]


@pytest.mark.usefixtures("known")
def test_agents_that_cannot_be_told_apart_get_only_what_all_would_get(world):
    same, other = {"prompt": TASK}, {"prompt": "Find the invoices."}
    assert [REPORT in told for told in foreground(world, same, same)] == [True, True]
    mixed = foreground(world, same, other)
    assert [(ADVICE in told, REPORT in told) for told in mixed] == [(True, False)] * 2
    assert foreground(world, same, other | {"description": "Review it"}) == ["", ""]
    planner = other | {"subagent_type": "Plan"}
    assert [REPORT in told for told in foreground(world, same, planner)] == [True, False]


@pytest.mark.usefixtures("known")
def test_background_agents_that_start_together_each_get_their_own(world):
    session = world.session()
    events = [world.launch(prompt, session) for prompt in ("Find the invoices.", TASK, "Look.")]
    assert [REPORT in added(world.hook(event)) for event in events] == [False, True, False]


def test_two_installed_copies_brief_an_agent_once(world):
    event = world.launch(TASK)
    assert [bool(world.hook(event)) for _ in range(2)] == [True, False]


def test_a_resumed_agent_is_told_which_files_changed(world):
    session = world.session()
    world.agent("a1", CALLBACK, SESSION, TOKENS, session=session)
    assert world.hook(start_event(session, "a1")) == {}
    world.write(CALLBACK, "export function callback() {\n  return 1;\n}\n")
    (world.project / TOKENS).unlink()

    changes = f"changed since you saw them: {CALLBACK} (line 2), {TOKENS} (deleted)."
    assert changes in added(world.hook(start_event(session, "a1")))
    # The client may drop that notice. The agent's transcript does not show it, so it is repeated.
    stop = start_event(session, "a1") | {"hook_event_name": "SubagentStop"}
    assert changes in added(world.hook(stop))
    assert world.hook(stop) == {}


def test_an_agent_that_was_not_resumed_may_stop(world):
    event = world.launch(TASK)
    world.hook(event)
    assert world.hook(event | {"hook_event_name": "SubagentStop"}) == {}


@pytest.mark.parametrize(("share", "least", "most"), [("0", 0, 0), ("0.5", 4, 36), ("1", 40, 40)])
def test_the_holdout_withholds_its_share_and_logs_it(world, share, least, most):
    os.environ["SUBAGENT_HOLDOUT"] = share
    withheld = sum(not world.briefing(TASK, agent_id=f"a{at:016}") for at in range(40))
    assert least <= withheld <= most
    assert sum(entry["withheld"] for entry in world.briefings()["briefings"]) == withheld


OLD_EVENT = {"hook_event_name": "PreToolUse", "tool_name": "Agent", "tool_input": {"prompt": TASK}}


@pytest.mark.parametrize("stdin", ["", "junk", "[]", json.dumps(OLD_EVENT)])
def test_bad_input_or_another_event_adds_nothing(world, stdin):
    assert world.run("hook", "--nonsense", stdin=stdin).stdout == ""


@pytest.mark.parametrize(
    "name", ["SUBAGENT_HOLDOUT", "SUBAGENT_ADVICE", "SUBAGENT_BRIEF_TYPES", "SUBAGENT_BRIEF_CHARS"]
)
def test_a_bad_variable_is_an_error_at_the_command_line_but_stops_no_spawn(world, name):
    assert run_hook(world, world.launch(TASK), **{name: "[lots]"}) == ""
    assert name in world.run("brief", TASK, code=2, **{name: "[lots]"}).stderr


@pytest.mark.usefixtures("known")
def test_the_advice_needs_no_index(world):
    world.ids()
    with closing(sqlite3.connect(world.data / "index.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert ADVICE in run_hook(world, world.launch(TASK))
    (world.data / "index.db").write_bytes(b"junk" * 999)
    assert ADVICE in run_hook(world, world.launch(TASK))
    assert world.briefings()["total"] == 2


@posix_only
def test_the_advice_needs_no_data_folder(world):
    assert ADVICE in run_hook(world, world.launch(TASK), SUBAGENT_DATA_DIR="/dev/null/data")


def test_an_agent_whose_call_is_not_found_gets_the_advice(world):
    assert ADVICE in run_hook(world, start_event(world.session(), "e1"))


@posix_only
def test_the_advice_is_given_even_if_the_search_is_stuck_in_a_regular_expression(world):
    stuck = (
        "import re; from subagent_reuse import hook\n"
        "from subagent_reuse.briefing import selection\n"
        "selection.select = lambda *_: re.match('(a+)+b', 'a' * 99)\n"
        "hook.run()"
    )
    event = json.dumps(world.launch(TASK))
    done = subprocess.run(
        [sys.executable, "-c", stuck], input=event, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, ADVICE in added(json.loads(done.stdout))) == (0, True)


def test_eight_at_once_with_no_history_all_get_the_advice_and_are_all_logged(world):
    session = world.session()
    events = [world.launch(f"Explore part {at}.", session) for at in range(8)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    hooks = [subprocess.Popen([*PROGRAM, "hook"], **pipes) for _ in events]
    for process, event in zip(hooks, events, strict=True):
        process.stdin.write(json.dumps(event).encode())
        process.stdin.close()
    for process in hooks:
        with process:
            assert ADVICE in added(json.loads(process.stdout.read()))
    assert world.briefings()["total"] == 8


def test_it_loads_no_heavy_library(world):
    stdin = json.dumps(world.launch(TASK))
    done = world.run("hook", stdin=stdin, PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "prior-work" in done.stdout
    assert "msgspec" in loaded
    assert not loaded & {"mcp", "click", "rich", "tree_sitter", "jinja2", "asyncio"}


def test_every_spawn_without_a_briefing_is_listed_with_its_reason(world):
    for given in ({"subagent_type": "fork"}, {"description": "Review it"}, {"subagent_type": "x"}):
        world.briefing(TASK, **given)
    reasons = [entry["reason"] for entry in world.json("briefings")["unbriefed"]]
    assert [reason.split()[:3] for reason in reasons] == [
        ["SUBAGENT_BRIEF_TYPES", "does", "not"],
        ["the", "value", "of"],
        ["a", "fork", "has"],
    ]
    assert "no briefing: a fork has" in world.run("briefings").stdout


@pytest.mark.parametrize("arrives", [True, False])
def test_a_briefing_is_called_delivered_only_if_the_transcript_shows_it(world, arrives):
    session = world.session()
    briefing = world.briefing(TASK, session=session, agent_id="e1")
    assert world.briefings()["briefings"][0]["delivered"] is None
    agent = session.spawn(TASK, "A task", agent_id="e1")
    if arrives:
        context = {"type": "hook_additional_context", "content": [briefing]}
        line = {"type": "attachment", "attachment": context, "timestamp": time.time()}
        with agent.path.open("a") as file:
            print(json.dumps(line), file=file)
    agent.say("Done.")
    assert world.briefings()["briefings"][0]["delivered"] is arrives
