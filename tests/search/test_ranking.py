import json

import pytest

from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS

KITCHEN = (
    f"## Kitchen tickets\n\n- {CALLBACK} prints a ticket.\n- {SESSION} retries a jammed printer."
)


def test_a_name_that_one_file_has_is_as_good_as_its_path(world):
    world.agent("a1", CALLBACK, report=f"{CALLBACK} hard-codes its target.")
    by_name, by_path = (f"Work on {name}" for name in ("callback.ts", CALLBACK))
    assert world.call("route_task", task=by_name) == world.call("route_task", task=by_path)
    assert "hard-codes" in world.briefing(by_name)
    assert "hard-codes" in world.briefing(by_path)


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


def test_recall_gives_whole_sections_without_repeats(world):
    world.agent("a1", CALLBACK, SESSION, report=KITCHEN, age=900)
    world.agent("a2", CALLBACK, SESSION, report=KITCHEN, age=600)
    [hit] = world.recall("printing")
    assert (hit["agent_id"], hit["text"]) == (
        "a2",
        KITCHEN.replace("## ", "").replace("\n\n", ":\n"),
    )


@pytest.mark.parametrize("query", ["kubernetes", "how does the helm chart deploy a ticket service"])
def test_recall_gives_nothing_on_a_subject_that_nobody_touched(world, query):
    world.agent("a1", CALLBACK, SESSION, report=KITCHEN)
    assert world.recall(query) == []


def test_the_best_match_is_found_behind_many_newer_ones(world):
    world.agent("old", CALLBACK, report=f"{CALLBACK}: zebra stripes.", age=900)
    weak = (f"- {SESSION} has a zebra {n}, some stripes and much else besides" for n in range(2000))
    world.agent("new", SESSION, report="\n# More\n".join(weak))
    assert world.recall("zebra stripes")[0]["agent_id"] == "old"


def test_get_context_leads_with_what_a_query_is_about(world):
    world.agent(
        "a1", CALLBACK, INVOICE, SESSION, report=f"## Billing\n\n{INVOICE} adds up.\n\n{KITCHEN}"
    )
    assert world.context(query="printing")["summary"].startswith("## Kitchen tickets")


def test_among_nearly_equal_answers_the_current_one_is_first_and_briefed(world):
    for number in range(12):
        name = world.write(f"old{number}.ts", "old\n").name
        world.agent(f"old{number}", name, report=f"Carts expire after {number} days.")
        world.write(name, "new\n")
    world.agent("new", SESSION, report="Carts expire after an hour, as far as I see.", age=900)
    assert world.recall("When do carts expire?")[0]["agent_id"] == "new"
    assert "after an hour" in world.briefing("When do carts expire?")


def test_a_much_better_stale_answer_comes_before_a_current_mention(world):
    world.agent(
        "a1", TOKENS, report=f"## Cart expiry\nCarts expire in {TOKENS}: a cart lasts a day."
    )
    world.agent("a2", SESSION, report="Sessions, not carts, expire here. " + "Other words. " * 60)
    world.write(TOKENS, "changed\n")
    assert [hit["status"] for hit in world.recall("cart expire")] == ["stale", "current"]


@pytest.mark.parametrize(
    "report",
    [
        "Have enough on the printer. Compiling the report now.\n\n" + KITCHEN,
        KITCHEN + "\n\nShall I commit this printer change?",
    ],
)
def test_remarks_are_no_findings_and_never_above_a_report(world, report):
    agent = world.start().read(CALLBACK).say("The printer, the printer!").read(SESSION)
    agent.say(report)
    assert [finding["text"][:16] for finding in world.findings()] == ["Kitchen tickets:"]
    assert [hit["kind"] for hit in world.recall("printer")] == ["summary", "learning", "learning"]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("배포는", "배포를 자동으로 합니다."),
        ("корзина", "Мы очищаем корзину после оплаты."),
        ("DI", "It uses DI throughout."),
        ("ini", "Settings come from an ini file."),
        ("認証はどこで行われますか", "認証はミドルウェアで行います。"),
        ("cafe", "The café closes."),
    ],
)
def test_other_languages_and_short_words_are_found(world, query, text):
    world.agent("a1", SESSION, report=text)
    world.agent("a2", SESSION, report=KITCHEN)
    assert [hit["text"] for hit in world.recall(query)] == [text]


def test_japanese_grammar_alone_finds_nothing(world):
    world.agent("a1", SESSION, report="認証はミドルウェアについて行われています。")
    assert world.recall("請求書はどのようについて送られていますか") == []


def test_a_note_comes_first(world):
    world.agent("a1", SESSION, report="## Subscription plan limits\nA plan allows five seats.")
    assert "five seats" in world.briefing("What are the subscription plan limits?")
    world.note("The subscription plan limits are ten seats.", SESSION)
    assert [hit["kind"] for hit in world.recall("subscription plan limits")] == ["note", "summary"]


@pytest.mark.parametrize(("tokens", "at_least"), [(None, 3), (300, 1), (9000, 5)])
def test_a_result_keeps_to_its_budget_and_shows_the_part_that_matched(world, tokens, at_least):
    for number in range(8):
        filler = "".join(f"| row {number} {n} | {'word ' * 10} |\n" for n in range(60))
        world.agent(f"a{number}", SESSION, report=f"{filler}| the zebra | is here |")
    found = world.call("recall", query="zebra", max_tokens=tokens)
    assert len(json.dumps(found, separators=(",", ":"), ensure_ascii=False)) <= 4 * (tokens or 2000)
    assert len(found["results"]) >= at_least
    assert all("the zebra" in hit["text"] for hit in found["results"])
    assert found["omitted_at_least"] > 0
