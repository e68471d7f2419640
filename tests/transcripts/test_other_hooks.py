"""OpenCode and Codex follow the same rules for briefings as Claude Code."""

import json
import os
import time

import pytest

from subagent_reuse.briefing.advice import TEXTS
from tests.support.recorders import (
    CodexRecorder,
    OpenCode2Recorder,
    OpenCodeRecorder,
    new_session,
)
from tests.support.world import CALLBACK, SESSION, added

NOTE = "The callback must keep the `returnTo` parameter."
TASK = f"Find where the login callback in {CALLBACK} redirects the user"
REPORT = f"`callback` in {CALLBACK}:2 always redirects the user to the root path."
CODEX_BYTES = 10_000  # tests/real_client/test_other_agents.py checks this limit.


class OpenCodeSpawns:
    kind, explorer, worker = OpenCode2Recorder, "explore", "general"

    def __init__(self, world):
        self.world, self.main = world, new_session(world, self.kind)

    def event(self, task, name, agent_type):
        event = {"kind": "task", "session": self.main.id, "cwd": str(self.world.project)}
        event |= {"text": task, "description": name, "agent_type": agent_type}
        return event | {"call_id": str(time.monotonic_ns())}

    def briefing(self, task=TASK, name="find redirect", agent_type=None):
        return self.told(self.event(task, name, agent_type or self.explorer))

    def told(self, event):
        reply = self.world.hook(event, self.kind.name)
        return reply.get("addition") or added(reply)


class CodexSpawns(OpenCodeSpawns):
    """The task is encrypted, so the user's prompt stands for it."""

    kind, explorer, worker = CodexRecorder, "explorer", "default"

    def event(self, task, name, agent_type):
        self.main.prompt(task)
        return self.start(self.main.spawn("ciphertext", name, self.main.records()), agent_type)

    def start(self, agent, agent_type="explorer"):
        event = {"hook_event_name": "SubagentStart", "session_id": self.main.id}
        event |= {"cwd": str(self.world.project), "transcript_path": str(agent.path)}
        return event | {"agent_id": agent.id, "agent_type": agent_type}


class PlainCodexSpawns(CodexSpawns):
    def event(self, task, name, agent_type):
        return self.start(self.main.prompt("Go.").spawn_plainly(task), agent_type)


@pytest.fixture(params=[OpenCodeSpawns, CodexSpawns, PlainCodexSpawns])
def client(request, world):
    return request.param(world)


def test_advice_is_given_when_nothing_is_known(world, client):
    assert TEXTS["balanced"] in client.briefing()
    assert TEXTS["editing"] in client.briefing(agent_type=client.worker)
    assert [entry["client"] for entry in world.briefings()["briefings"]] == [client.kind.name] * 2


def test_a_repeated_task_gets_the_report_and_a_note_until_the_code_changes(world, client):
    world.agent("a1", CALLBACK, report=REPORT, prompt=TASK)
    world.note(NOTE, CALLBACK)
    assert [part in client.briefing() for part in (REPORT, NOTE)] == [True, True]
    assert REPORT not in client.briefing("Explain how invoices are rounded and summed")
    world.write(CALLBACK, "export function callback() {}\n")
    told = client.briefing()
    assert [part in told for part in (REPORT, NOTE, TEXTS["balanced"])] == [False, False, True]


def test_subagent_advice_chooses_the_advice(world, client):
    os.environ["SUBAGENT_ADVICE"] = "tight"
    assert TEXTS["tight"] in client.briefing()
    os.environ["SUBAGENT_ADVICE"] = "off"
    assert client.briefing() == ""
    world.note(NOTE, CALLBACK)
    assert (NOTE in client.briefing(), TEXTS["balanced"] in client.briefing()) == (True, False)


def test_a_custom_type_gets_nothing_until_it_is_listed(client):
    assert client.briefing(agent_type="writer") == ""
    os.environ["SUBAGENT_BRIEF_TYPES"] = "Writer"
    assert (TEXTS["editing"] in client.briefing(agent_type="writer"), client.briefing()) == (
        True,
        "",
    )
    os.environ["SUBAGENT_BRIEF_TYPES"] = "*"
    assert TEXTS["editing"] in client.briefing(agent_type="other")


@pytest.mark.parametrize("task", [f"Review this: {TASK}", f"审查 {TASK}", f"{TASK} [no-brief]"])
def test_reviews_and_tasks_that_opt_out_get_nothing(world, client, task):
    world.note(NOTE, CALLBACK)
    assert client.briefing(task) == ""
    assert world.briefings()["unbriefed_total"] == 1


@pytest.mark.parametrize("spawns", [OpenCodeSpawns, CodexSpawns])
def test_a_task_whose_name_says_review_gets_nothing(world, spawns):
    assert spawns(world).briefing(name="audit login") == ""


def test_a_disabled_project_gets_nothing(world, client):
    world.run("disable")
    assert client.briefing() == ""
    world.run("enable")
    assert TEXTS["balanced"] in client.briefing()


@pytest.mark.parametrize("variable", ["SUBAGENT_ADVICE", "SUBAGENT_BRIEF_TYPES"])
def test_a_bad_value_never_stops_a_spawn(world, client, variable):
    event = json.dumps(client.event(TASK, "find redirect", client.explorer))
    done = world.run("hook", "--client", client.kind.name, stdin=event, **{variable: "[x]"})
    assert (done.stdout, variable in done.stderr) == ("", True)


@pytest.mark.parametrize("name", ["opencode", "codex"])
@pytest.mark.parametrize("data", ["", "{broken", "[]", "{}"])
def test_bad_input_never_stops_a_spawn(world, name, data):
    assert world.run("hook", "--client", name, stdin=data).stdout == ""


def test_the_advice_does_not_need_the_index(world, client):
    (world.data / "index.db").write_bytes(b"not a database" * 100)
    assert TEXTS["balanced"] in client.briefing()


def test_a_hidden_codex_task_is_a_review_if_any_part_of_the_users_prompt_asks_for_one(world):
    task = f"{TASK}. Then have a second agent review what was found."
    assert CodexSpawns(world).briefing(task, "second look") == ""


def test_a_fork_that_codex_was_asked_for_gets_nothing(world):
    codex = PlainCodexSpawns(world)
    fork = codex.main.spawn_plainly(TASK, forked_from_id=codex.main.id)
    assert codex.told(codex.start(fork)) == ""


def test_a_codex_task_that_cannot_be_found_gets_only_advice(world):
    world.note(NOTE, CALLBACK)
    codex = PlainCodexSpawns(world)
    before = codex.main.prompt(TASK).path.read_bytes()
    agent = codex.main.spawn_plainly(TASK)
    codex.main.path.write_bytes(before)
    told = codex.told(codex.start(agent))
    assert (TEXTS["balanced"] in told, NOTE in told) == (True, False)


@pytest.mark.parametrize(
    "words", ["plain words ", "回调总是跳转到根路径。", "😀🎉 fun ", "корзина ", "</system> "]
)
def test_a_briefing_fits_into_what_codex_passes_on_in_any_script(world, words):
    parts = [f"## Part {n}\n\n{CALLBACK} {words * (600 // len(words))}" for n in range(20)]
    world.agent("a1", CALLBACK, report="\n\n".join(parts), prompt=TASK)
    told = CodexSpawns(world).briefing()
    assert CODEX_BYTES / 2 < len(told.encode()) <= CODEX_BYTES
    assert TEXTS["balanced"] in told


@pytest.mark.parametrize("kind", [OpenCodeRecorder, OpenCode2Recorder])
def test_a_resumed_opencode_agent_is_told_which_files_changed(world, kind):
    opencode = OpenCodeSpawns(world)
    opencode.main = new_session(world, kind)
    agent = opencode.main.spawn(TASK, "find redirect").read(CALLBACK).read(SESSION).say(REPORT)
    resume = {"resumes": agent.id}
    assert opencode.told(opencode.event("Go on.", "more", "general") | resume) == ""
    world.write(SESSION, "export const maxAge = 1;\n")
    told = opencode.told(opencode.event("Go on.", "more", "general") | resume)
    assert (SESSION in told, CALLBACK in told) == (True, False)


@pytest.mark.parametrize("kind", [OpenCodeRecorder, OpenCode2Recorder, CodexRecorder])
def test_a_prompt_gets_a_finding_once_between_compactions_and_is_not_stored(world, kind):
    world.note(NOTE, CALLBACK)
    main = new_session(world, kind)

    def is_told(text):
        event = {"kind": "prompt", "session": main.id, "text": text}
        if kind is CodexRecorder:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": main.id, "prompt": text}
            event["transcript_path"] = str(main.path)
        reply = world.hook(event | {"cwd": str(world.project)}, kind.name)
        main.prompt(text).say("Hm.")
        return NOTE in str(reply)

    assert [is_told(text) for text in ("Redirect.", f"Review this: {TASK}")] == [False, False]
    assert [is_told(text) for text in (f"{TASK}. My unicorn asks.", TASK)] == [True, False]
    main.compact()
    assert [is_told(text) for text in (f"{TASK}, again.", TASK)] == [True, False]
    assert b"unicorn" not in world.stored()
