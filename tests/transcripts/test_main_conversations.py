import pytest

from tests.support.world import SESSION, TOKENS

FINDING = "`maxAge` keeps a zebra for 900 seconds."


def test_only_the_assistants_answers_about_its_files_are_kept_and_it_is_no_agent(world):
    session = world.session().user(f"My okapi is in {SESSION}.").read(SESSION)
    session.user(f"A gnu in {SESSION}", isCompactSummary=True).read(SESSION)
    session.say("You have a fine dingo.").say(FINDING)

    [hit] = world.recall("zebra")
    assert (hit["agent_id"], hit["status"], hit["text"]) == ("main", "current", FINDING)
    assert not any(word in world.stored() for word in (b"okapi", b"dingo", b"gnu"))
    assert (world.ids(), world.route(SESSION)["existing_agents"]) == ([], [])
    assert FINDING in world.briefing(f"What is maxAge in {SESSION}?")
    world.write(SESSION, "export const maxAge = 60;\n")
    assert world.recall("zebra")[0]["status"] == "unverified"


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


def test_only_final_answers_count_and_the_hook_learns_none(world):
    session = world.session().read(SESSION).say(f"{SESSION} may have an okapi.").read(TOKENS)
    session.say(FINDING).user("Go on.")
    assert "zebra" not in world.briefing(f"What is maxAge in {SESSION}?", session=session)
    assert [finding["text"] for finding in world.findings()] == [FINDING]


@pytest.mark.parametrize("scanned_before", [False, True])
@pytest.mark.parametrize("to", ["the first prompt", "a later prompt", "the answer alone"])
def test_a_rewound_answer_is_not_known(world, scanned_before, to):
    session = world.session().read(TOKENS).say(f"{TOKENS} has a gnu.")
    before_prompt = session.last_line
    before_answer = session.user("And the session?").last_line
    session.read(SESSION).say(f"{SESSION} has an okapi.")
    if scanned_before:
        assert len(world.findings()) == 2
    session.last_line = {"a later prompt": before_prompt, "the answer alone": before_answer}.get(to)
    if to != "the answer alone":
        session.user("Try again.")
    session.read(SESSION).say(FINDING)
    earlier = [] if to == "the first prompt" else [f"{TOKENS} has a gnu."]
    assert sorted(finding["text"] for finding in world.findings()) == sorted([FINDING, *earlier])


def test_parallel_calls_are_no_rewind(world):
    session = world.session()
    first = session.call("Read", {"file_path": str(world.project / TOKENS)})
    fork = session.last_line
    session.read(SESSION).last_line = fork
    session.result(first, "1\texport const refresh = 1;\n2\t").say(FINDING)
    assert {file["path"] for file in world.findings()[0]["files"]} == {SESSION, TOKENS}
