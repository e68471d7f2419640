"""Our own parsers take any text. How their time grows is in the benchmark."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from subagent_reuse.code.check import Judge
from subagent_reuse.code.checkout import Checkout
from subagent_reuse.retrieve import render

from scripts import growth
from subagent_reuse.model import Agent
from subagent_reuse.project.project import Project
from subagent_reuse.text import prose
from subagent_reuse.transcripts.claude import lines
from subagent_reuse.transcripts.events import Prompted, Said, Saw, Searched
from subagent_reuse.transcripts.learner import Learner

PARTS = [
    *(part for shape in growth.SHAPES for part in ([shape] if isinstance(shape, str) else shape)),
    *(
        "a.py",
        ":0",
        ":2",
        "-99",
        "+",
        "lines ",
        "L",
        "`vat()`",
        "RATE",
        "\n\n",
        "## ",
        "|---|",
        "It ",
    ),
    *(
        "there is no ",
        "the latest ",
        "unused",
        "...",
        "../",
        "C:\\",
        "\0",
        "\r",
        "def vat():",
        "  ",
    ),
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


def test_any_words_on_unchanged_code_come_back_as_they_were_said(world):
    root = str(world.project)

    @settings(max_examples=400)
    @given(TEXTS, st.just(SOURCE) | TEXTS.map(lambda text: text.replace("\r", "").lstrip("\ufeff")))
    def run(text, source):
        world.write("a.py", source)
        learner = Learner(Agent("a1"), Project(root))
        saw = Saw("a.py", 1, source.split("\n"), to_end=True, at=2, cwd=root)
        for event in (
            Prompted(1, "Look."),
            saw,
            Searched("b.py", text, at=2, cwd=root),
            Said(3, text),
        ):
            learner.feed(event)
        known = learner.finish(0)
        for finding in known.findings:
            standing = Judge(Checkout(root), lambda _: known.files).standing(finding, "a1")
            own = [p for a, p in zip(finding.anchors, standing.places, strict=True) if a.is_code]
            assert {place.status for place in own if place.path == "a.py"} <= {"fresh"}
            assert render.today(standing).text.replace("~", "") == finding.text.replace("~", "")

    run()


@given(TEXTS)
def test_a_path_is_where_it_is_said_to_be(text):
    assert all(text[start:end] == word for start, end, word in prose.spots(text))


@given(TEXTS)
def test_a_whole_record_after_any_damage_is_found(damage):
    record = json.dumps({"sessionId": "s", "uuid": "whole"})
    found, _ = lines.salvage(f"{damage}\0{record}".encode())
    assert found[-1][0].uuid == "whole"
