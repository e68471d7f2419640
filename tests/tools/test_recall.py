import pytest

from subagent_reuse.tools import budget
from tests.support.world import CALLBACK, SESSION

FINDING = (
    'The foo-bar helper calls a.b() and does NOT "renew" refresh_token or parseHeader. '
    "登录回调会刷新令牌"
)


def found(world, query, **arguments):
    return [
        (hit["agent_id"], hit["kind"])
        for hit in world.call("recall", query=query, **arguments)["results"]
    ]


@pytest.mark.parametrize(
    "query",
    [
        *(
            "foo-bar",
            "a.b()",
            '"renew',
            "NOT",
            "refreshToken",
            "parse_header",
            "parseheader",
            "刷新令牌",
            "回调",
        ),
        *(
            "helpers calling",
            "how does the helper work?",
            "foo AND (bar* NEAR helper: ^renew",
            "foo-bar helper calls'; DROP TABLE x",
        ),
    ],
)
def test_a_query_is_only_words(world, query):
    world.agent("a1", report=FINDING)
    world.agent("a2", report="Something else entirely. 令人")
    assert world.call("recall", query=query)["results"][0]["text"] == FINDING


@pytest.mark.parametrize("query", ['"', "*", "()", "_", "\0", "\ud83d"])
def test_a_query_without_words_finds_nothing(world, query):
    world.agent("a1", report=FINDING)
    assert found(world, query) == []


def test_it_covers_tasks_learnings_reports_notes_and_paths_of_done_agents_too(world):
    world.start(prompt="Find the aardvark").say("There is a badger.").read(CALLBACK).say(
        "A caribou!"
    )
    world.call("log_work", agent_id="a1", notes="And a dingo.")
    world.call("mark_done", agent_id="a1")
    kinds = {
        "aardvark": "task",
        "badger": "learning",
        "caribou": "summary",
        "dingo": "note",
        CALLBACK: "files",
    }
    assert {query: found(world, query) for query in kinds} == {
        q: [("a1", k)] for q, k in kinds.items()
    }


def test_every_word_beats_some_and_files_narrow_the_search(world):
    world.agent("a1", CALLBACK, report="A zebra, a zebra, a zebra.")
    world.agent("a2", SESSION, report="Among many other animals are a zebra and an okapi.")
    assert found(world, "zebra okapi") == [("a2", "summary"), ("a1", "summary")]
    assert found(world, "zebra", files=[SESSION]) == [("a2", "summary")]
    assert found(world, "zebra", files=["src/auth"]) == [("a1", "summary")]
    assert world.call("recall", query="zebra", limit=1)["omitted_at_least"] == 1


def test_a_rare_word_is_not_crowded_out_by_a_common_one(world):
    world.agent("old", report="An okapi.")
    world.ids()
    world.agent("new", report="\n".join(f"- Zebra {number}" for number in range(1500)))
    assert found(world, "zebra okapi")[0] == ("old", "summary")


def test_a_long_passage_is_cut_to_the_part_that_matched(world):
    world.agent("a1", report="Filler words. " * 300 + "A zebra.")
    assert world.call("recall", query="zebra")["results"][0]["text"].endswith("A zebra.")


def test_a_long_text_without_markdown_blocks_is_cut_like_any_other():
    assert 0 < budget.size(budget.excerpt("---\n" * 500, ["zebra"], 100)) <= 100
