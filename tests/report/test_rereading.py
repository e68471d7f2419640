import pytest

from tests.support.world import CALLBACK, INVOICE

TEXT = "x" * 99 + "\n"
PROMPT = f"Work on {CALLBACK}."


def test_rereading_counts_only_agents_that_had_finished(world):
    world.start("first", age=900).read("a.ts", TEXT).say("Seen.")
    world.start("alongside", age=899).read("a.ts", TEXT).say("Seen.")
    world.start("same", age=600).read("a.ts", TEXT).say("Seen.")
    world.start("changed", age=300).read("a.ts", TEXT.upper()).say("Seen.")

    report = world.json("report")
    assert (report["agents"], report["bytes_read"]) == (4, 400)
    assert (report["same_file_share"], report["identical_share"]) == (0.5, 0.25)
    assert [(f["path"], f["agents"], f["bytes_reread"]) for f in report["most_reread"]] == [
        ("a.ts", 4, 200)
    ]


def test_lines_are_the_same_only_if_one_earlier_agent_read_them_all(world):
    text = "a\nb\nc\nd"
    world.start("top", age=900).read("a.ts", text, limit=2).say("Seen.")
    world.start("bottom", age=800).read("a.ts", text, offset=3).say("Seen.")
    world.start("both", age=700).read("a.ts", text, 3).read("a.ts", text, limit=2).say("Seen.")
    world.start("middle", age=600).read("a.ts", text, offset=2, limit=2).say("Seen.")
    world.start("more", age=500).read("a.ts", text + "\ne").say("Seen.")

    report = world.json("report")
    assert (report["bytes_read"], report["identical_share"]) == (24, 9 / 24)


def test_routing_resumes_only_the_warm_agent_and_always_resuming_loses(world):
    session = world.session(age=9000)
    for at in range(2):
        world.agent(f"a{at}", CALLBACK, prompt=PROMPT, session=session)
    world.agent("later", CALLBACK, prompt=PROMPT)

    policies = world.json("report")["policies"]
    assert {name: (p["resumes"], p["cheaper"]) for name, p in policies.items()} == {
        "never_resume": (0, 0),
        "always_resume": (2, 1),
        "routed": (1, 1),
    }
    assert (
        policies["routed"]["total_cost_change"] < 0 < policies["always_resume"]["total_cost_change"]
    )
    free = world.json("report", SUBAGENT_PRICE_CACHE_WRITE="0.1")["policies"]["always_resume"]
    assert free["cheaper"] == 2


@pytest.mark.parametrize(("changed", "resumes"), [(600, 0), (100, 1)])
def test_the_replay_sees_a_change_only_once_it_has_happened(world, changed, resumes):
    world.agent("a1", CALLBACK, age=900)
    world.agent("a2", prompt=f"Work on {CALLBACK} and {INVOICE}.", age=300)
    world.session(age=changed).edit(CALLBACK, "'/'", "next")
    world.session(age=900).read(INVOICE)
    assert world.json("report")["policies"]["always_resume"]["resumes"] == resumes


def test_the_replay_briefs_whom_the_hook_would(world):
    world.agent("a1")
    world.agent("a2", prompt="Review the change.")
    briefings = world.json("report")["briefings"]
    assert (briefings["tasks"], briefings["share"]) == (1, 0.5)
