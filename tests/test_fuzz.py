"""Our own parsers take any text. How their time grows is in the benchmark."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts import growth
from subagent_reuse.model import Agent
from subagent_reuse.project.checkout import Checkout
from subagent_reuse.project.project import Project
from subagent_reuse.project.status import Checker
from subagent_reuse.text import markdown, prose
from subagent_reuse.transcripts.claude import lines
from subagent_reuse.transcripts.events import Prompted, Rested, Said, Saw, Searched
from subagent_reuse.transcripts.learner import SubagentLearner

PARTS = [
    *(part for shape in growth.SHAPES for part in ([shape] if isinstance(shape, str) else shape)),
    *("a.py", ":0", ":2", "-99", "+", "lines ", "L", "`vat()`", "RATE", "\n\n", "## ", "|---|"),
    *("...", "../", "C:\\", "\0", "\r", "def vat():", "  "),
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=2), max_size=25).map("".join)
SOURCE = "RATE = 1\n\ndef vat():\n    return RATE\n"


@pytest.mark.parametrize("name", growth.PASSES)
def test_no_pass_over_text_fails(name):
    tried = []

    @settings(max_examples=80)
    @given(TEXTS)
    def run(text):
        growth.PASSES[name](text)
        tried.append(text)

    run()
    assert len(tried) >= 80


def test_no_words_about_unchanged_code_are_stale(world):
    root, statuses = str(world.project), set()

    @settings(max_examples=200)
    @given(TEXTS, st.just(SOURCE) | TEXTS.map(lambda text: text.replace("\r", "").lstrip("\ufeff")))
    def run(text, source):
        world.write("a.py", source)
        learner, now = SubagentLearner(Agent("a1"), Project(root)), time.time() + 1
        saw = Saw("a.py", 1, source.split("\n"), to_end=True, at=now, cwd=root)
        searched = Searched("b.py", text, at=now, cwd=root)
        for event in (Prompted(now, "Look."), saw, searched, Said(now, text), Rested(now, True)):
            learner.feed(event)
        checker = Checker(Project(root), Checkout(root))
        statuses.update(checker.check(section).status for section in learner.finish(0).sections)
        assert "stale" not in statuses

    run()
    assert statuses == {"current", "unverified"}


@given(TEXTS)
def test_splitting_into_sections_adds_no_text(text):
    assert all(part.text in text for part in markdown.sections(text))


@given(TEXTS)
def test_mentions_of_paths_lie_within_the_text(text):
    assert all(0 <= start < end <= len(text) for start, end, _ in prose.mentions(text))


@given(TEXTS)
def test_a_whole_record_after_any_damage_is_found(damage):
    record = json.dumps({"sessionId": "s", "uuid": "whole"})
    found, _ = lines.salvage(f"{damage}\0{record}".encode())
    assert found[-1][0].uuid == "whole"
