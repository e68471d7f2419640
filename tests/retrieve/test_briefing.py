import json
import os

import pytest

from tests.support.world import CALLBACK, INVOICE, SESSION, TOKENS

FUNCTION = '''def {0}(order, rate=0.19):
    """Work out the {0}."""
    label = "hunter2"
    total = order.net * rate
    return label, total

'''
LONG = "".join(FUNCTION.format(name) for name in ["refund", *(f"step_{n}" for n in range(30))])
TASK = "Change the refund in shop/orders.py."


@pytest.fixture
def tracked(world):
    world.write("shop/orders.py", LONG)
    world.commit()
    world.settings.parent.mkdir()


def test_each_question_gets_its_section_and_a_neighbour_in_the_same_file_does_not(world):
    sections = {
        "PIN attacks": f"{CALLBACK} lets anyone guess a cashier PIN.",
        "Splitting a bill": f"{CALLBACK} splits a bill evenly between guests.",
        "Invoice rounding": f"{INVOICE} rounds an invoice total down.",
        "Recommendations": f"{INVOICE} rounds a split bill total.",
    }
    report = "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())
    world.agent("a1", CALLBACK, INVOICE, report=report)
    task = (
        "We are about to let large parties pay separately, by card or in cash, at the counter.\n"
        f"1. How does {CALLBACK} split a bill between guests?\n"
        "2. Where is an invoice total rounded?\n"
        "3. Which printer driver do we ship, and under what licence?"
    )
    briefing = world.briefing(task)
    assert [title for title, text in sections.items() if text in briefing] == [
        "Splitting a bill",
        "Invoice rounding",
    ]


def test_a_changed_part_is_replaced_by_the_lines_to_read(world):
    report = f"## Sign-in\n\n- {CALLBACK}:2 always redirects home.\n- `maxAge` is 900 seconds."
    world.agent("a1", CALLBACK, SESSION, report=report)
    world.write(SESSION, "export const maxAge = 60;\n")
    expected = f"Sign-in:\n- {CALLBACK}:2 always redirects home.\n"
    expected += f"- [Changed since: re-read {SESSION} (line 1).]"
    assert expected in world.briefing(f"Where does {CALLBACK} redirect?")


@pytest.mark.parametrize(
    "report",
    [f"## {CALLBACK}", f"**File:** `{CALLBACK}`", f"The redirect in {CALLBACK} works like this:"],
)
def test_a_heading_a_label_or_a_lead_in_is_no_briefing(world, report):
    world.agent("a1", CALLBACK, report=report)
    assert world.briefing(f"Explain the redirect in {CALLBACK}.") == ""


@pytest.mark.usefixtures("tracked")
def test_a_long_file_is_outlined_without_its_values_and_only_in_briefings(world):
    briefing = world.briefing(TASK)
    assert "shop/orders.py (186 lines)\n1-5 def refund(order, rate" in briefing
    assert "181-185 def step_29" in briefing
    assert not any(value in briefing for value in ("hunter2", "0.19"))
    assert world.recall("refund") == []


@pytest.mark.usefixtures("tracked")
@pytest.mark.parametrize("most", [900, 1400, 9500])
def test_it_keeps_to_its_budget_and_to_what_the_task_is_about(world, most):
    os.environ["SUBAGENT_BRIEF_CHARS"] = str(most)
    briefing = world.briefing(TASK)
    assert len(briefing) + 2 <= most
    assert "1-5 def refund(" in briefing


@pytest.mark.usefixtures("tracked")
@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("user", json.dumps({"permissions": {"deny": ["Read(shop/**)"]}})),
        ("settings.json", json.dumps({"permissions": {"ask": ["Read(*.py)"]}})),
        ("settings.local.json", '{"permissions": '),
    ],
)
def test_a_read_rule_or_rules_that_cannot_be_read_mean_no_outline(world, place, text):
    world.write(world.settings if place == "user" else f".claude/{place}", text)
    assert "def refund" not in world.run("brief", TASK).stdout


@pytest.mark.usefixtures("tracked")
def test_outlines_can_be_turned_off_and_leave_out_files_that_nobody_tracks_or_read(world):
    assert "def refund" not in world.run("brief", TASK, SUBAGENT_OUTLINES="0").stdout
    world.write("private.py", LONG)
    assert world.briefing("Change the refund in private.py.").count("private.py (") == 0
    world.agent("a1", "private.py", TOKENS)
    assert world.briefing("Change the refund in private.py.").count("private.py (") == 1


def test_an_outline_points_past_a_function_that_a_later_migration_replaces(world):
    body = "  perform log_one_more_step();\n" * 160
    function = f"create or replace function checkout(cart int) returns void as $$\n{body}$$;\n"
    world.write("db/001_start.sql", function)
    world.write("db/002_fix.sql", f"-- Again\n{function}")
    world.commit()
    assert "checkout: outdated, now at db/002_fix.sql:2" in world.briefing("See db/001_start.sql.")


@pytest.mark.parametrize(
    "plan",
    [
        "## What changes are needed\n\n{} redirects guests home.",
        "## Implementation requirements\n\n{} redirects guests home.",
        "## What we would need\n\n{} redirects guests home.",
        "**The redirect should take a guest's target**: {} redirects guests home.",
        "If guests had a target, {} would redirect them there.",
    ],
)
def test_a_plan_is_no_finding_however_it_is_put(world, plan):
    task = f"Where does {CALLBACK} redirect guests?"
    world.agent("a1", CALLBACK, report=plan.format(CALLBACK))
    assert world.briefing(task) == ""
    world.agent("a2", CALLBACK, report=f"{CALLBACK} redirects all guests home.")
    assert "all guests" in world.briefing(task)


def test_a_list_says_where_an_unchecked_item_is_left_out(world):
    items = [
        f"{CALLBACK}:2 always redirects guests home.",
        "src/unread.ts:9 too.",
        "`maxAge` is 900.",
    ]
    world.write("src/unread.ts", "1;\n")
    world.agent("a1", CALLBACK, SESSION, report="## Sign-in\n\n- " + "\n- ".join(items))
    expected = f"- {items[0]}\n- [Left out: could not be checked.]\n- {items[2]}"
    assert expected in world.briefing(f"Where does {CALLBACK} redirect guests?")


def test_the_files_of_a_named_folder_are_likely_unless_they_are_many(world):
    world.write("shop/a.py", LONG)
    for at in range(70):
        world.write(f"vendor/v{at}.py", LONG)
    world.commit()
    assert "shop/a.py (186 lines)" in world.briefing("Explain the code in shop/ briefly.")
    assert world.briefing("Explain the code in vendor/ briefly.") == ""


def test_a_file_that_is_neither_named_nor_the_likeliest_is_outlined_mostly_by_names(world):
    world.write("shop/orders.py", LONG)
    world.write("shop/refund.py", LONG.replace("step_", "other_"))
    world.commit()
    os.environ["SUBAGENT_BRIEF_CHARS"] = "9500"
    briefing = world.briefing(f"{TASK} A refund goes wrong in shop/.")
    assert "def step_29(order" in briefing
    assert "other_29" in briefing
    assert "def other_29(order" not in briefing
