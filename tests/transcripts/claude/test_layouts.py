import shutil
from contextlib import closing

import pytest

from subagent_reuse.store.database import Database
from subagent_reuse.transcripts.claude.recorder import Recorder
from tests.support.world import CALLBACK, SESSION, TOKENS, rewrite


def beside(session, name, **fields):
    return Recorder(
        session.path.parent / name, session.cwd, session.session, isSidechain=True, **fields
    )


def described(world):
    agents = world.call("list_agents")["agents"]
    return {a["description"]: (a["agent_type"], world.statuses(a["agent_id"])) for a in agents}


def usage(world):
    with closing(Database(str(world.data))) as database:
        return database.attempt(lambda index: index.store(*index.projects()).agent("a1").usage)


def inline_session(world):
    session = world.session(version="1.0.128")
    chains = []
    for name in ("First", "Second"):
        session.call("Task", {"prompt": f"Do {name}", "description": name, "subagent_type": "Plan"})
        chains.append(beside(session, session.path.name).user(f"Do {name}"))
    for chain, name in zip(chains * 2, (CALLBACK, SESSION, TOKENS, SESSION), strict=True):
        chain.read(name)
    session.read(CALLBACK)
    return session


def test_interleaved_inline_sidechains_are_separate_agents(world):
    inline_session(world)
    assert described(world) == {
        "First": ("Plan", {CALLBACK: "fresh", TOKENS: "fresh"}),
        "Second": ("Plan", {SESSION: "fresh"}),
    }


def test_a_copied_session_adds_no_agents(world):
    session = inline_session(world)
    before = world.ids()
    shutil.copy(session.path, session.path.with_name("copy.jsonl"))
    assert world.ids() == before


def test_a_flat_agent_file_takes_its_type_from_the_parents_call(world):
    session = world.session(version="2.0.77")
    call = session.call(
        "Task", {"prompt": "Other words", "description": "Flat", "subagent_type": "Explore"}
    )
    beside(session, "agent-a1.jsonl", agentId="a1").user("Look").read(CALLBACK).say("Seen.")
    session.result(call, "Seen.\nagentId: a1 (for resuming)")
    assert described(world) == {"Flat": ("Explore", {CALLBACK: "fresh"})}


def test_a_workflow_agent_is_found_and_its_journal_is_none(world):
    session = world.session()
    folder = f"{session.session}/subagents/workflows/wf_1"
    beside(session, f"{folder}/agent-a.jsonl").user("A step").read(CALLBACK)
    beside(session, f"{folder}/journal.jsonl").user("Started")
    assert described(world) == {"A step": ("general-purpose", {CALLBACK: "fresh"})}


def test_warm_up_suggestion_and_compaction_agents_are_left_out(world):
    world.agent("a1", prompt="Warmup")
    world.agent("aprompt_suggestion-1", CALLBACK)
    world.agent("acompact-1", CALLBACK)
    world.agent("a2", prompt="Warmup the cache")
    assert world.ids() == ["a2"]


def test_one_id_in_two_files_is_one_agent_even_after_the_first_is_deleted(world):
    first = world.agent("a1", CALLBACK, report="First finding.", age=100)
    second = world.agent("a1", SESSION, report="Second finding.")
    assert world.statuses() == {CALLBACK: "fresh", SESSION: "fresh"}

    first.path.unlink()
    second.user("Go on.").read(TOKENS).say("Third finding.")
    assert set(world.files()) == {CALLBACK, SESSION, TOKENS}
    assert "First finding." in str(world.context())


def test_a_resumed_agents_last_report_is_its_summary(world):
    world.agent("a1", CALLBACK, report="First report.").user("Go on.").read(SESSION).say(
        "Second report."
    )
    context = world.context()
    assert (context["summary"], context["learnings"]) == ("Second report.", ["First report."])


def test_a_long_report_before_done_is_the_summary(world):
    agent = world.start().say("The redirect target is hard-coded, which breaks deep links.")
    agent.result(agent.call("TodoWrite", {}), "ok").say("Done.")
    assert world.context()["summary"].startswith("The redirect target")


def test_a_report_only_in_a_handback_is_the_summary(world):
    agent = world.start()
    agent.result(agent.call("SubagentHandback", {"message": "Handed back."}), "ok")
    assert world.context()["summary"] == "Handed back."


def test_reads_before_a_compaction_count_but_are_out_of_context(world):
    agent = world.start().read(CALLBACK).line(type="system", subtype="compact_boundary")
    agent.user("So far: little.", isCompactSummary=True).read(SESSION).say("Finished reading.")

    assert world.context()["compact_summaries"] == ["So far: little."]
    assert world.files() == {
        CALLBACK: {"status": "fresh", "modified": False, "in_context": False},
        SESSION: {"status": "fresh", "modified": False},
    }


def test_one_reply_on_several_lines_and_repeated_lines_count_once(world):
    agent = world.start().say("Thinking aloud.").read(CALLBACK)
    rewrite(agent.path, lambda record: record["message"].update(id="same"))
    world.ids()
    once = usage(world)
    agent.path.write_bytes(agent.path.read_bytes() * 2)

    assert world.context()["learnings"] == ["Thinking aloud."]
    assert usage(world) == once
    assert (once.turns, once.total) == (1, once.context)


def test_a_briefing_is_not_indexed_as_the_receivers_task(world):
    world.agent("a1", prompt="My task.\n\n<prior-work>\nSomeone's zebra.\n</prior-work>")
    assert world.context()["task"] == "My task."
    assert world.call("recall", query="zebra") == {"results": []}


REPORT = f"{CALLBACK} redirects to a fixed target.\n\n{SESSION} ends a session after 900 seconds."


def send(agent, to, text):
    return agent.result(agent.call("SendMessage", {"to": to, "message": text}), "Sent.")


@pytest.mark.parametrize(
    "sign_off",
    ["See above.", "I have sent my findings to the lead.", "Laporan sudah dikirim.", "完成"],
)
@pytest.mark.parametrize("to", ["main", "team-lead"])
def test_a_report_that_was_sent_is_the_summary_and_its_sign_off_is_no_finding(world, to, sign_off):
    agent = send(world.start().read(CALLBACK), to, "Starting.").read(SESSION)
    send(agent, to, REPORT).say(sign_off)
    context = world.context()
    assert (context["summary"], context["learnings"]) == (REPORT, ["Starting."])


def test_a_report_before_more_calls_and_a_pointer_back_is_the_summary(world):
    agent = world.start().read(CALLBACK).read(SESSION).say(REPORT)
    agent.result(agent.call("TodoWrite", {}), "Done.").say("Let me tidy up.")
    agent.result(agent.call("TaskUpdate", {}), "Done.").say("The full findings are given above.")
    context = world.context()
    assert (context["summary"], context["learnings"]) == (REPORT, [])


def test_a_short_status_that_is_sent_after_the_report_is_no_finding(world):
    report = f"{REPORT} {'That is too short for a login by mail. ' * 3}".strip()
    agent = send(world.start().read(CALLBACK).read(SESSION), "main", report)
    send(agent, "main", "Task 3 is complete, going idle.").say("Idle.")
    context = world.context()
    assert (context["summary"], context["learnings"]) == (report, [])


def test_a_teammates_last_words_when_it_is_shut_down_are_no_finding(world):
    agent = send(world.start().read(CALLBACK).read(SESSION), "team-lead", REPORT).say("Sent.")
    agent.user('<teammate-message teammate_id="team-lead">\n{"type":"shutdown_request"}')
    send(agent, "team-lead", {"type": "shutdown_response", "approve": True}).say("Shutting down.")
    context = world.context()
    assert (context["summary"], context["learnings"]) == (REPORT, [])


def test_a_report_that_is_given_as_structured_output_is_the_summary(world):
    given = {"verdict": "Unsafe.", "bugs": [{"file": CALLBACK, "line": 2, "why": "A zebra."}]}
    agent = world.start().read(CALLBACK)
    agent.result(agent.call("StructuredOutput", given), "Accepted.").say("Done.")
    expected = f"verdict: Unsafe.\n\nbugs: file: {CALLBACK}, line: 2, why: A zebra."
    assert (world.context()["summary"], world.context()["learnings"]) == (expected, [])
    assert world.recall("zebra")[0]["status"] == "current"


def test_a_message_to_a_peer_or_a_child_is_not_the_report(world):
    agent = world.start().read(CALLBACK).read(SESSION)
    agent.result(agent.call("Agent", {"prompt": "Help", "name": "aide"}), "agentId: a2")
    send(send(agent, "aide", "A zebra. " * 50), "painter", "An okapi. " * 50).say(REPORT)
    context = world.context()
    assert (context["summary"], context["learnings"]) == (REPORT, [("An okapi. " * 50).strip()])


@pytest.mark.parametrize("place", ["{}/subagents", "{}/subagents/workflows/wf_1", "."])
def test_a_side_question_is_no_agent(world, place):
    session = world.session()
    path = world.agent("aside_question-1a2b", CALLBACK, report="A zebra.", session=session).path
    folder = session.path.parent / place.format(session.session)
    folder.mkdir(parents=True, exist_ok=True)
    path.rename(folder / path.name)
    assert (world.ids(), world.recall("zebra")) == ([], [])


@pytest.mark.parametrize("scan_between", [False, True])
def test_two_sessions_agents_with_one_short_id_are_two_agents(world, scan_between):
    world.agent("a12bc34", CALLBACK, prompt="Zebra task", report="A zebra.", age=900)
    if scan_between:
        world.ids()
    second = world.agent("a12bc34", SESSION, prompt="Okapi task", report="An okapi.")
    ids = world.ids()
    second.user("Go on.").say("An okapi.")
    told = [(world.context(i)["summary"], list(world.files(i))) for i in ids]
    assert told == [("A zebra.", [CALLBACK]), ("An okapi.", [SESSION])]
    assert world.ids() == ids
