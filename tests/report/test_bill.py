import os
import shutil
from datetime import UTC, datetime

import pytest

from subagent_reuse.report.overhead import STANDING_CHARS
from subagent_reuse.report.saving import TRIAL_COST_RATIOS
from tests.support.claude import ours
from tests.support.recorders import CodexRecorder, OpenCodeRecorder, new_session
from tests.support.world import CALLBACK, SESSION, added, rewrite, start_event

OPUS, HAIKU = "claude-opus-4-20250514", "claude-haiku-4-5"  # $15 and $1 for a million tokens
STANDING = STANDING_CHARS / 4
ANNOUNCEMENT = {"type": "mcp_instructions_delta", "addedNames": ["subagent-reuse"]}


def charge(conversation, model=OPUS, **usage):
    """Give each of a conversation's requests the same model and usage."""

    def change(line):
        if line["type"] == "assistant":
            given = usage or {"input_tokens": 100_000, "output_tokens": 0}
            line["message"] |= {"model": model, "usage": given}

    rewrite(conversation.path, change)


def run_agent(world, session, agent_type="Explore", reads_unbriefed=False):
    """Start an agent through the hook, and record its briefing as the client does."""
    agent = session.spawn("Look into it.", "Look", agent_type)
    briefing = added(world.hook(start_event(session, agent.fields["agentId"], agent_type)))
    if briefing:
        agent.line(type="attachment", attachment={"content": [briefing]})
    elif reads_unbriefed:
        agent.read(SESSION)
    session.collect(agent.read(CALLBACK), "Seen.")
    return agent, briefing


def first_screen(world):
    return " ".join(" ".join(world.run("report", COLUMNS="80").stdout.splitlines()[:24]).split())


@pytest.mark.parametrize("learn_main", ["0", "1"])
def test_the_bill_covers_main_conversations_and_is_split_by_type_and_model(world, learn_main):
    os.environ["SUBAGENT_LEARN_MAIN"] = learn_main
    session = world.session()
    session.clock = datetime(2026, 3, 1, tzinfo=UTC).timestamp()
    explorer = session.spawn("Look.", "Look", "Explore")
    session.collect(explorer, "Seen.")
    session.clock += 2 * 86_400
    session.say("Done.")
    charge(session, input_tokens=100_000, output_tokens=1000)
    charge(explorer, HAIKU, input_tokens=100_000, output_tokens=50_000)

    bill = world.json("report")["bill"]
    assert bill["total"] == {"tokens": 352_000, "usd": 3.5, "unpriced_tokens": 0, "share": 1}
    assert bill["subagent_share"] == 0.1
    assert [(r["agent_type"], r["model"], r["cost"]["usd"]) for r in bill["by_type_and_model"]] == [
        ("main conversation", "claude-opus-4", 3.15),
        ("Explore", HAIKU, 0.35),
    ]
    shown = first_screen(world)
    for part in (
        "worth having? Not known yet.",
        "subagent-reuse doctor",
        "2026-03-01 to 2026-03-03: 1 main conversation and 1 subagent.",
        "Whole bill (estimate): $3.50",
        "Subagents' share (estimate): 10.0%",
        "Added by this tool (estimate): 0 tokens",
        "Saving (unknown)",
        f"Explore {HAIKU} 1 150.0k $0.35 10.0%",
    ):
        assert part in shown
    assert "resum" not in shown.lower()


def test_an_empty_history_has_an_empty_bill(world):
    bill = world.json("report")["bill"]
    assert (bill["first"], bill["total"]["tokens"], bill["subagent_share"]) == (None, 0, 0)
    assert "--all-projects" in first_screen(world)


def test_a_disabled_project_is_left_out_and_named(world):
    world.agent("a1", CALLBACK)
    world.run("scan")
    world.run("disable")
    assert world.json("report", "--all-projects")["bill"]["total"]["tokens"] == 0
    assert "because it is disabled" in first_screen(world)
    assert "worth having? Not known. It is disabled here." in first_screen(world)


def test_a_forgotten_agent_leaves_only_its_cost(world):
    world.agent("a1", CALLBACK)
    before = world.json("report")["bill"]["total"]
    world.run("forget", "a1")
    report = world.json("report")
    assert (report["agents"], report["bytes_read"], report["bill"]["total"]) == (0, 0, before)


def test_an_unknown_model_is_given_in_tokens_beside_the_dollars(world):
    session = world.session()
    charge(world.agent("a1", session=session), "[bold]home-made\x1b]0;x\x07", input_tokens=50_000)
    charge(session, input_tokens=150_000)
    report, shown = world.json("report"), first_screen(world)
    assert report["bill"]["subagent_share"] == pytest.approx(0.25, abs=0.001)
    assert [model["usd"] for model in report["spend"]["models"]] == [None]
    assert "Whole bill (estimate): $2.25 + 50.0k tokens" in shown
    assert "[bold]home-made" in shown
    assert "\x1b" not in shown


def test_split_replies_and_a_copied_session_count_once(world):
    session = world.session().line(type="attachment", attachment=ANNOUNCEMENT)
    session.result(session.call(*ours("recall", query="tax")), "Nothing.")
    world.agent("a1", CALLBACK, session=session)
    before = world.json("report")["bill"]

    def split(line):
        if line["type"] == "assistant":
            parts.append(line | {"uuid": f"part {len(parts)}"})
            parts[-1]["message"] = line["message"] | {"content": []}

    parts = []
    rewrite(session.path, split)
    for part in parts:
        session.line(**part)
    shutil.copy(session.path, copy := session.path.with_name("copy.jsonl"))
    rewrite(copy, lambda line: line.update(sessionId="copy"))
    assert world.json("report")["bill"] == before


def test_the_long_cache_costs_double_and_a_placeholder_count_of_output_is_estimated(world):
    long = {"ephemeral_1h_input_tokens": 1000}
    agent = world.agent("a1", report="word " * 4000)
    charge(agent, HAIKU, cache_creation_input_tokens=1000, cache_creation=long, output_tokens=1)
    report = world.json("report")
    assert report["bill"]["subagent_cost"]["usd"] == (2000 + 5 * 5000) / 1e6
    assert report["policies"]["never_resume"]["estimated_cost"] == 2000 + 5 * 5000


def test_our_text_counts_in_each_request_from_when_it_was_added(world):
    world.session(age=900).say("This was before subagent-reuse was installed.")
    session = world.session(age=600).say("So was this.")
    session.line(type="attachment", attachment=ANNOUNCEMENT)
    _, briefing = run_agent(world, session)
    session.say("Done.")

    parts = world.json("report")["bill"]["added"]
    assert {name: part["tokens"] for name, part in parts.items()} == {
        "briefings": round(2 * len(briefing) / 4),
        "standing_text": round(4 * STANDING),
        "tools": 0,
        "total": round(2 * len(briefing) / 4 + 4 * STANDING),
    }


def test_a_briefing_inside_a_prompt_or_added_later_counts_too(world):
    briefing = f"<prior-work>{'x' * 375}</prior-work>"
    agent = world.start(prompt=f"Look.{briefing}").say("Seen.").user("Again.")
    agent.line(type="attachment", attachment={"content": [briefing]}).say("Seen again.")
    assert world.json("report")["bill"]["added"]["briefings"]["tokens"] == 100 + 200


@pytest.mark.parametrize(
    ("tool", "is_ours"),
    [
        ("mcp__subagent-reuse__recall", True),
        ("mcp__plugin_subagent-reuse_subagent-reuse__recall", True),
        ("mcp__other__recall", False),
    ],
)
def test_only_our_own_tools_count(world, tool, is_ours):
    session = world.session()
    session.result(session.call(tool, {"query": "subagent-reuse"}), "x" * 4000).say("Done.")
    tokens = world.json("report")["bill"]["added"]["tools"]["tokens"]
    assert 13_000 < tokens < 13_100 if is_ours else tokens == 0


def test_the_real_clients_transcripts_show_all_that_we_add(world, claude):
    world.run("setup")
    search = ("ToolSearch", {"query": "select:mcp__subagent-reuse__recall"})
    spawn = claude.spawn("[[SUB]] Look.", subagent_type="Explore")
    scripts = {"MAIN": [search, ours("recall", query="tax"), spawn], "SUB": [claude.read(CALLBACK)]}
    claude.play(scripts, ENABLE_TOOL_SEARCH="true")

    bill, [briefing] = world.json("report")["bill"], world.briefings()["briefings"]
    assert bill["added"]["briefings"]["tokens"] == round(2 * len(briefing["text"]) / 4)
    assert bill["added"]["standing_text"]["tokens"] == round((4 + 2) * STANDING)
    assert bill["added"]["tools"]["tokens"] > bill["total"]["tokens"] / 4  # two whole requests
    assert bill["saving"]["basis"] == "estimate"
    assert "worth having? Probably not." in first_screen(world)


@pytest.mark.parametrize("advice", ["balanced", "tight"])
def test_without_a_holdout_the_saving_is_an_estimate_for_the_advice_that_was_tried(world, advice):
    os.environ["SUBAGENT_ADVICE"] = advice
    charge(run_agent(world, world.session())[0], input_tokens=100_000, output_tokens=100)

    bill = world.json("report")["bill"]
    saved = bill["subagent_cost"]["usd"] * (1 / TRIAL_COST_RATIOS[advice] - 1)
    assert (bill["saving"]["basis"], bill["saving"]["counted_tasks"]) == ("estimate", 1)
    assert bill["saving"]["gross"]["usd"] == pytest.approx(saved, abs=1e-5)
    net = saved - bill["added"]["total"]["usd"]
    assert bill["saving"]["net"]["usd"] == pytest.approx(net, abs=1e-5)
    shown = first_screen(world)
    assert "worth having? Probably. " in shown
    assert f"Saving (estimate): ${saved:.2f}" in shown
    assert "doctor" not in shown


def test_the_saving_from_advice_that_no_trial_covers_is_unknown(world):
    world.start(prompt="Look. <prior-work>An earlier version's advice.</prior-work>").say("Seen.")
    saving = world.json("report")["bill"]["saving"]
    assert (saving["basis"], saving["briefed_tasks"], saving["net"]) == ("unknown", 1, None)
    assert "Saving (unknown)" in first_screen(world)


@pytest.mark.parametrize(
    ("shares", "tasks", "caveat"), [(["0", "0.5", "0.5"], 60, False), (["0", "1"], 90, True)]
)
def test_the_saving_is_measured_once_the_holdout_has_enough_tasks(world, shares, tasks, caveat):
    assert world.json("report")["holdout"]["verdict"].startswith("Too few tasks")
    session = world.session()
    for share in shares * (90 // len(shares)):
        os.environ["SUBAGENT_HOLDOUT"] = share
        agent, _ = run_agent(world, session, reads_unbriefed=True)
        charge(agent, input_tokens=100_000, output_tokens=100)

    report, shown = world.json("report"), first_screen(world)
    holdout, saving = report["holdout"], report["bill"]["saving"]
    assert holdout["briefed"] + holdout["withheld"] == tasks
    assert holdout["turns"] == {"briefed": 2, "withheld": 3, "difference": -1, "interval": [-1, -1]}
    assert (saving["basis"], saving["gross"]["tokens"]) == (
        "measured",
        100_100 * saving["briefed_tasks"],
    )
    assert "worth having? Yes." in shown
    assert "Saving (measured): 33.3% fewer tokens" in shown
    assert ("not drawn at random" in shown) == caveat
    assert "95% interval" in world.run("report").stdout


def test_a_holdout_without_a_clear_difference_claims_no_saving(world):
    session = world.session()
    for share in ["0", "1"] * 10:
        os.environ["SUBAGENT_HOLDOUT"] = share
        charge(run_agent(world, session)[0])
    shown = first_screen(world)
    assert "worth having? Not clear." in shown
    assert "Saving (measured): No clear difference" in shown


@pytest.mark.parametrize("kind", [OpenCodeRecorder, CodexRecorder])
def test_other_clients_are_billed_too_and_a_fork_is_not_paid_for_twice(world, kind):
    session = new_session(world, kind).read(CALLBACK).say("Seen.")
    session.spawn("Look.", "look").say("Seen.")
    session.fork().prompt("And?").say("Nothing.")
    bill = world.json("report")["bill"]
    assert (bill["total"]["tokens"], bill["subagent_share"]) == (4 * 9050, 0.25)
    assert "tools are counted only in Claude Code" in first_screen(world)


@pytest.mark.parametrize("kind", [OpenCodeRecorder, CodexRecorder])
def test_other_clients_own_agent_types_count_as_briefed(world, kind):
    new_session(world, kind).say("Seen.").spawn("Look.", "look").say("Seen.")
    assert world.json("report")["briefings"]["tasks"] == 1
