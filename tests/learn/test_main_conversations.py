import os

from subagent_reuse.clients.claude import lines
from tests.support.world import CALLBACK, SESSION, TOKENS

FINDING = "`maxAge` keeps a zebra for 900 seconds."


def test_only_the_assistants_anchored_findings_are_kept_and_it_is_no_agent(world):
    session = world.session().user(f"My okapi is in {SESSION}.").read(SESSION)
    session.user(f"A gnu in {SESSION}", isCompactSummary=True).read(SESSION)
    session.say("You have a fine dingo.").say(FINDING)

    [hit] = world.recall("zebra")
    assert (hit["agent_id"], hit["status"], hit["text"]) == ("main", "current", FINDING)
    assert not any(word in world.stored() for word in (b"okapi", b"dingo", b"gnu"))
    assert (world.ids(), world.route(SESSION)["existing_agents"]) == ([], [])
    assert FINDING in world.briefing(f"What is maxAge in {SESSION}?")
    world.write(SESSION, "export const maxAge = 60;\n")
    assert world.recall("zebra")[0]["status"] == "stale"


def test_it_can_be_turned_off_and_forgotten(world):
    session = world.session().read(SESSION).say(FINDING)
    assert world.json("recall", "zebra", SUBAGENT_LEARN_MAIN="0") == {"results": []}
    assert b"zebra" not in world.stored()
    assert len(world.recall("zebra")) == 1
    assert world.json("recall", "zebra", SUBAGENT_LEARN_MAIN="0") == {"results": []}
    world.run("forget", "main")
    session.user("Go on.").say(FINDING)
    assert world.recall("zebra") == []
    assert b"zebra" not in world.stored()


def test_a_long_one_is_not_read_from_its_start_again_nor_learnt_by_the_hook(world, monkeypatch):
    session = world.session().read(CALLBACK).edit(CALLBACK, "'/'", "next").read(TOKENS)
    for _ in range(300):
        session.user("More.").say("Filler.")
    world.ids()
    session.user("So?").say("`callback()` sends a zebra on.")
    decoded, decode = [], lines._decode_line
    monkeypatch.setattr(lines, "_decode_line", lambda data: decoded.append(1) or decode(data))

    os.environ["CLAUDE_CODE_SESSION_ID"] = session.session
    assert world.briefing(f"Work on {CALLBACK}.") == ""
    assert world.recall("zebra")[0]["status"] == "current"
    assert 0 < len(decoded) < 30
