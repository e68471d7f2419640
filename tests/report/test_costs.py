import json

import pytest

from subagent_reuse.config import Prices
from subagent_reuse.model import Agent, Usage
from subagent_reuse.report import cost, overhead, price_list, resuming
from subagent_reuse.report.history import Conversation
from subagent_reuse.report.price_list import PriceList, Rates
from subagent_reuse.report.rereading import Rereading
from subagent_reuse.transcripts.events import Turn
from subagent_reuse.transcripts.trace import OwnText, Reading, Trace
from tests.support.scripted_model import ScriptedModel

PRICES = Prices()
READ = Reading.of(0, "a", 1, ["x" * 3993])  # 1,000 tokens with its line number
FIRST, SECOND = Turn(0, "m", cache_write=5000), Turn(0, "m", cache_read=5000, cache_write=2000)


@pytest.fixture
def round_prices(monkeypatch):
    tiers = [Rates(0, 10, 1, 12, 20, 50), Rates(100_000, 20, 2, 24, 40, 100)]
    monkeypatch.setattr(price_list, "load", lambda: PriceList("", "", {"m": tiers}))


def reader(*turns, at=0, **fields):
    """Return an agent that reads a file in its first turn."""
    trace = Trace("x" * 400, list(turns), [[READ], *([] for _ in turns[1:])], **fields)
    return Conversation(Agent("a", started=at, last_turn=at, usage=Usage(context=5000)), trace)


@pytest.mark.usefixtures("round_prices")
def test_each_kind_of_token_has_its_price_and_a_long_request_a_higher_one():
    turn = Turn(0, "m", 100, 1000, cache_write=300, long_cache_write=100, recorded_output=10)
    assert cost.of_request(turn, PRICES).usd == (1000 + 1000 + 200 * 12 + 100 * 20 + 500) / 1e6
    assert [cost.of_request(Turn(0, "m", n), PRICES).usd for n in (100_000, 200_000)] == [1, 4]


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
    rereading = Rereading(PRICES)
    rereading.add("shop", [reader(FIRST), reader(FIRST, SECOND, last, at=60)])
    assert rereading.spend().reread_usd == 1000 * (12 + rate) / 1e6


@pytest.mark.usefixtures("round_prices")
@pytest.mark.parametrize(("compactions", "rates"), [(set(), [12, 1, 1]), ({2}, [12, 1])])
def test_a_briefing_is_written_once_and_then_read_until_a_compaction(compactions, rates):
    third = Turn(0, "m", cache_read=7000, cache_write=50)
    texts = [OwnText("briefing", 0, 400)]
    agent = reader(FIRST, SECOND, third, own_texts=texts, compactions=compactions)
    paid = overhead.briefings([agent], PRICES)
    assert (paid.tokens, paid.usd) == (100 * len(rates), pytest.approx(100 * sum(rates) / 1e6))


@pytest.mark.usefixtures("round_prices")
@pytest.mark.parametrize(("calls", "extra_request"), [(1, 5000), (2, 0)])
def test_a_reply_that_calls_only_our_tool_costs_one_more_request(calls, extra_request):
    texts = [OwnText("call", 1, 40), OwnText("result", 1, 360)]
    agent = reader(Turn(0, "m", cache_write=5000, calls=calls), SECOND, own_texts=texts)
    paid = overhead.tools([agent], PRICES)
    assert paid.tokens == 10 + 100 + extra_request
    assert paid.usd == pytest.approx((10 * 50 + 100 * 12 + extra_request) / 1e6)


def test_the_model_of_resuming_by_hand():
    turns = [
        Turn(0, cache_write=1000, recorded_output=10, calls=1),
        Turn(0, cache_read=1000, cache_write=1000, recorded_output=20),
    ]
    old, compacted = reader(FIRST), reader(FIRST, compactions={1})
    soon, late = reader(*turns, at=60), reader(*turns, at=600)

    assert resuming.fresh(soon.trace, PRICES) == (1250 + 50) + (100 + 1250 + 100)
    assert resuming.resumed(soon, old, PRICES) == 500 + 125 + 100
    assert resuming.resumed(late, old, PRICES) == 6250 + 125 + 100
    assert resuming.resumed(soon, compacted, PRICES) == (500 + 125 + 50) + (510 + 1250 + 100)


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


@pytest.mark.parametrize("alias", ["", "sonnet", "opus", "haiku", "fable"])
def test_the_real_clients_default_models_have_the_prices_that_it_reports(world, claude, alias):
    flags = ["-p", "--output-format", "json", *(["--model", alias] if alias else [])]
    with ScriptedModel({}) as model:
        shown = claude.do(
            *flags, stdin="Go.", ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="scripted"
        )
    [(name, usage)] = json.loads(shown)["modelUsage"].items()
    assert price_list.rates(name, 1), f"{name} has no price. See docs/report.md."
    assert world.json("report")["bill"]["total"]["usd"] == pytest.approx(usage["costUSD"], abs=1e-6)
