import json

import pytest

from tests.support.stdio import Server
from tests.support.world import CALLBACK, SESSION


def test_an_agents_whole_story_with_what_is_outdated_marked(world):
    session = world.session()
    agent = (
        session.spawn("Fix it.", "Fix", "Plan", "a1").say("Let me look at the code.").read(CALLBACK)
    )
    agent.read(SESSION).say("Sessions are short in session.ts.").edit(CALLBACK, "'/'", "next")
    session.collect(agent, f"# A\n{world.project / CALLBACK} is fixed.\n# B\n{SESSION} is fine.")
    world.call("log_work", agent_id="a1", notes="Mind callback.ts.")
    world.write(SESSION, "changed\n")

    context = world.context()
    assert f"Changed or gone: {SESSION}." in context.pop("caution")
    del context["last_active"]
    assert context == {
        "agent_id": "a1",
        "agent_type": "Plan",
        "description": "Fix",
        "done": False,
        "task": "Fix it.",
        "summary": f"# A\n[unverified: {SESSION}] {CALLBACK} is fixed.\n\n"
        f"# B\n[stale: {SESSION}] {SESSION} is fine.",
        "learnings": [
            "Let me look at the code.",
            f"[stale: {SESSION}] Sessions are short in session.ts.",
        ],
        "compact_summaries": [],
        "notes": ["Mind callback.ts."],
        "files": [
            {"path": CALLBACK, "status": "fresh", "modified": True},
            {"path": SESSION, "status": "stale", "modified": False, "changed_lines": "1"},
        ],
        "stale_files": [SESSION],
    }


@pytest.mark.parametrize("tokens", [None, 300, 5000])
def test_it_leads_with_the_files_asked_for_keeps_to_its_budget_and_says_what_it_left_out(
    world, tokens
):
    agent = world.start(prompt="Long task. " * 500)
    for number in range(150):
        agent.read(f"src/m{number}.ts", "gone")
    findings = [
        f'- src/m{number}.ts has "much" to say. ' + "And more. " * 20 for number in range(150)
    ]
    agent.read(CALLBACK).say("\n".join([*findings, f"- {CALLBACK} has a zebra."]))

    context = world.context(files=[CALLBACK], max_tokens=tokens)
    size = len(json.dumps(context, separators=(",", ":"), ensure_ascii=False))
    assert 0.7 < size / 4 / (tokens or 1500) <= 1
    assert f"- {CALLBACK} has a zebra." in context["summary"].split("\n\n")[0]
    assert context["files"][0]["path"] == CALLBACK
    assert len(context["files"]) + context["omitted"]["files"] == 151
    assert context["omitted"]["summary"] > 0


@pytest.mark.parametrize("words", ["plain words ", "漢字の報告。", '<a href="x"> '])
def test_the_server_never_returns_more_than_the_client_passes_on(world, words):
    world.agent("a1", CALLBACK, report="\n\n".join(f"{n} {words * 80}" for n in range(200)))
    with Server() as server:
        server.settled("list_agents")
        given = {"name": "get_context", "arguments": {"agent_id": "a1", "max_tokens": 14_000}}
        [content] = server.request("tools/call", given)["content"]
    assert 30_000 < len(content["text"].encode()) <= 45_000
    assert json.loads(content["text"])["omitted"]["summary"] > 0
