import pytest

from subagent_reuse.report import price_list, spend
from subagent_reuse.report.price_list import PriceList, Rates
from subagent_reuse.transcripts.events import Turn
from subagent_reuse.transcripts.trace import Reading, Trace
from tests.support.world import CALLBACK, rewrite

READ = Reading(0, "a", 1, [], 4000)  # 1,000 tokens


@pytest.fixture
def round_prices(monkeypatch):
    tiers = [Rates(0, 10, 1, 12, 20, 50), Rates(100_000, 20, 2, 24, 40, 100)]
    monkeypatch.setattr(price_list, "load", lambda: PriceList("", "", {"m": tiers}))


def spent(*turns):
    """Price an agent that re-reads a file in its first turn."""
    trace = Trace("", list(turns), [[READ], *([] for _ in turns[1:])])
    return spend.total(spend.of_agent(trace, lambda _: True))


@pytest.mark.usefixtures("round_prices")
def test_each_kind_of_token_has_its_price_and_a_long_request_a_higher_one():
    turn = Turn(0, "m", 100, 1000, cache_write=300, long_cache_write=100, recorded_output=10)
    assert spent(turn).usd == (1000 + 1000 + 200 * 12 + 100 * 20 + 500) / 1e6
    assert [spent(Turn(0, "m", size)).usd for size in (100_000, 200_000)] == [1, 4]


@pytest.mark.usefixtures("round_prices")
@pytest.mark.parametrize(
    ("last", "rate"),
    [
        (Turn(0, "m", cache_read=7000, cache_write=50), 1),
        (Turn(0, "m", cache_write=7050), 12),
        (Turn(0, "m", cache_write=2000), 0),
    ],
    ids=["cached", "expired", "compacted"],
)
def test_reread_text_is_paid_for_in_each_request_that_still_holds_it(last, rate):
    first, second = Turn(0, "m", cache_write=5000), Turn(0, "m", cache_read=5000, cache_write=2000)
    assert spent(first, second, last).reread_usd == 1000 * (12 + rate) / 1e6


@pytest.mark.parametrize(
    ("name", "known_as"),
    [
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("claude-opus-4-6[1m]", "claude-opus-4-6"),
        ("openai/gpt-5.1-codex", "gpt-5.1-codex"),
        ("claude-opus-4-99", None),
        ("sonnet", None),
        ("", None),
    ],
)
def test_a_model_is_priced_by_its_whole_name_or_not_at_all(name, known_as):
    assert price_list.rates(name, 1) == (known_as and price_list.load().models[known_as][0])


def test_the_report_gives_dollars_with_their_date_and_an_unknown_model_in_tokens(world):
    for at, model in enumerate(["claude-opus-4-20250514", "[bold]home-made\x1b]0;x\x07"]):

        def record(line, model=model):
            if line["type"] == "assistant":
                usage = {"input_tokens": 50_000, "output_tokens": 1000}
                line["message"] |= {"model": model, "usage": usage}

        rewrite(world.agent(f"a{at}", CALLBACK).path, record)

    found, shown = world.json("report")["spend"], world.run("report").stdout
    assert (found["usd"], found["unpriced_tokens"]) == (1.65, 102_000)
    assert [model["usd"] for model in found["models"]] == [1.65, None]
    assert shown.startswith("Subagents cost (estimate): $1.65\n")
    for part in (found["prices_date"], "102.0k tokens with no known price", "[bold]home-made"):
        assert part in shown
    assert "\x1b" not in shown
    assert sum("resum" in line.lower() for line in shown.splitlines()) == 1
