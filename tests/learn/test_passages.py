import pytest

from tests.support.world import CALLBACK, SESSION, TOKENS


def verdict(world, word):
    [hit] = world.call("recall", query=word)["results"]
    return hit["status"], {file["path"]: file["status"] for file in hit["files"]}


@pytest.mark.parametrize(
    "report",
    [
        f"A zebra is in {CALLBACK}.",
        "A zebra is in `callback.ts:2`.",
        f"## {CALLBACK}\n\n- It has a zebra.",
        f"**File:** `{CALLBACK}`\n\nIt has a zebra.",
        "In auth/callback.ts there are two things:\n- a zebra\n- a horse",
        f"- {CALLBACK}\n  - has a zebra",
        f"斑马 zebra 在{CALLBACK}里",
    ],
)
def test_a_passage_goes_stale_with_the_file_that_it_or_its_heading_names(world, report):
    world.agent("a1", CALLBACK, SESSION, report=f"{SESSION} has an okapi.\n\n{report}")
    assert verdict(world, "zebra") == ("current", {CALLBACK: "fresh"})
    world.write(CALLBACK, "changed\n")
    assert verdict(world, "zebra") == ("stale", {CALLBACK: "stale"})
    assert verdict(world, "okapi") == ("current", {SESSION: "fresh"})


def test_a_passage_is_judged_by_the_view_held_when_it_was_written(world):
    agent = (
        world.start().read(CALLBACK).say(f"{CALLBACK} has a zebra.").edit(CALLBACK, "'/'", "next")
    )
    agent.say(f"{CALLBACK} now has an okapi.")
    assert world.statuses() == {CALLBACK: "fresh"}
    assert (verdict(world, "zebra")[0], verdict(world, "okapi")[0]) == ("stale", "current")


def test_a_passage_about_a_file_never_seen_is_unverified(world):
    world.agent("a1", CALLBACK, report=f"{TOKENS} may have a zebra, e.g. and/or not.")
    assert verdict(world, "zebra") == ("unverified", {TOKENS: "unverified"})


def test_a_passage_that_names_no_file_depends_on_all_that_were_seen(world):
    world.agent("a1", CALLBACK, report="There is a zebra.")
    assert verdict(world, "zebra") == ("current", {})
    world.write(CALLBACK, "changed\n")
    assert verdict(world, "zebra") == ("unverified", {})
    assert world.context()["summary"] == "[may be outdated] There is a zebra."


def test_declaring_a_file_again_does_not_revive_an_old_note(world):
    world.call("register_agent", description="By hand", agent_id="a1")
    world.call("log_work", agent_id="a1", notes=f"{CALLBACK} has a zebra.", files_read=[CALLBACK])
    world.write(CALLBACK, "changed\n")
    world.call("log_work", agent_id="a1", notes=f"{CALLBACK} has an okapi.", files_read=[CALLBACK])
    assert world.context()["notes"] == [
        f"[stale: {CALLBACK}] {CALLBACK} has a zebra.",
        f"{CALLBACK} has an okapi.",
    ]
