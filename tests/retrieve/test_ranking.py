import pytest

from subagent_reuse.retrieve.independence import wants_independence
from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS

KITCHEN = (
    f"## Kitchen tickets\n\n- {CALLBACK} prints a ticket.\n- {SESSION} retries a jammed printer."
)


def test_a_name_that_one_file_has_is_as_good_as_its_path(world):
    world.agent("a1", CALLBACK, report=f"{CALLBACK} hard-codes its target.")
    by_name, by_path = (f"Work on {name}" for name in ("callback.ts", CALLBACK))
    assert world.call("route_task", task=by_name) == world.call("route_task", task=by_path)
    assert world.briefing(by_name) == world.briefing(by_path) != ""


def test_the_agent_on_a_tasks_subject_leads_and_those_without_files_do_not_appear(world):
    world.agent("old", CALLBACK, prompt="Explore the kitchen printer", report=KITCHEN, age=5e6)
    for at in range(6):
        world.agent(f"new{at}", INVOICE, prompt="Explain how billing works")
    world.agent("idle", prompt="Explain how kitchen printing works")
    found = world.call("route_task", task="Explain how kitchen printing works")["existing_agents"]
    assert found[0]["agent_id"] == "old"
    assert "idle" not in [agent["agent_id"] for agent in found]


def test_nobody_is_sent_for_findings_that_are_all_stale(world):
    world.agent("a1", CALLBACK, SESSION, report=f"{CALLBACK} hard-codes its target.")
    assert "get_context" in world.route(CALLBACK, SESSION)["next_step"]
    world.write(CALLBACK, "changed\n")
    assert world.route(CALLBACK, SESSION)["next_step"].startswith("Start a new agent: none")
    assert world.route(INVOICE)["next_step"] == "Start a new agent."


def test_recall_gives_whole_sections_current_first_without_repeats(world):
    world.agent("a1", CALLBACK, SESSION, report=KITCHEN, age=900)
    world.agent("a2", CALLBACK, SESSION, report=KITCHEN, age=600)
    world.agent("a3", TOKENS, report=f"Printing: {TOKENS} prints and prints.")
    for name in (TOKENS, SESSION):
        world.write(name, "changed\n")
    assert [(hit["status"], hit["text"]) for hit in world.recall("printing")] == [
        (
            "current",
            f"Kitchen tickets:\n- {CALLBACK} prints a ticket.\n"
            f"- [Changed since: re-read {SESSION}.]",
        ),
        ("stale", f"Printing: {TOKENS} prints and prints."),
    ]


@pytest.mark.parametrize("query", ["kubernetes", "how does the helm chart deploy a ticket service"])
def test_recall_gives_nothing_on_a_subject_that_nobody_touched(world, query):
    world.agent("a1", CALLBACK, SESSION, report=KITCHEN)
    assert world.recall(query) == []


def test_the_best_match_is_found_behind_many_newer_ones(world):
    world.agent("old", CALLBACK, report=f"{CALLBACK}: zebra stripes.", age=900)
    weak = (f"- {SESSION} has a zebra {n}, some stripes and much else besides" for n in range(2000))
    world.agent("new", SESSION, report="\n".join(weak))
    assert world.recall("zebra stripes")[0]["agent_id"] == "old"


def test_get_context_leads_with_what_a_query_is_about(world):
    world.agent(
        "a1", CALLBACK, INVOICE, SESSION, report=f"## Billing\n\n{INVOICE} adds up.\n\n{KITCHEN}"
    )
    assert world.context(query="printing")["summary"].startswith("## Kitchen tickets")


@pytest.mark.parametrize(
    ("description", "is_independent"),
    [
        *((text, False) for text in ("Fix audit log rounding", "Add email verification")),
        *((text, False) for text in ("Audit log rounding", "Email verification flow")),
        *((text, False) for text in ("Address review comments", "Build the preview")),
        *((text, True) for text in ("Review the change", "Security audit", "Verify the fix")),
        *(
            (text, True)
            for text in ("Audit the audit log", "Fix and verify it", "Run a code review")
        ),
    ],
)
def test_a_review_is_told_from_a_feature_of_that_name(description, is_independent):
    assert wants_independence("general-purpose", description) == is_independent
