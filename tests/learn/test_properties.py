import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.code.check import Judge
from subagent_reuse.code.checkout import Checkout
from subagent_reuse.code.project import Project
from subagent_reuse.learn.learner import Learner
from subagent_reuse.model.events import Prompted, Said, Saw
from subagent_reuse.model.runs import Run
from subagent_reuse.retrieve import render

FORMS = {
    "a.py": ("def step_{}(n):", "    {}", []),
    "a.ts": ("export function step_{}(n) {{", "  {};", ["}"]),
    "a.rs": ("fn step_{}(n: u8) {{", "    {};", ["}"]),
    "a.lua": ("function step_{}(n)", "  {}", ["end"]),
}
# Few statements, so that functions have lines in common.
STATEMENTS = st.sampled_from(["n = n + 1", "log(n)", "check_the_permissions(n)", "n = 0"])
BODIES = st.lists(st.lists(STATEMENTS, min_size=1, max_size=5), min_size=2, max_size=5)


def source(name, functions):
    opening, statement, closing = FORMS[name]
    lines, starts = [], {}
    for number, body in functions:
        starts[number] = len(lines) + 1
        lines += [opening.format(number), *map(statement.format, body), *closing, ""]
    return lines, starts


def judged(name, before, words, after):
    with tempfile.TemporaryDirectory() as folder:
        root = str(Path(folder).resolve())
        learner = Learner(Run("a1"), Project(root))
        saw = Saw(name, 1, before, to_end=True, at=2, cwd=root)
        for event in (Prompted(1, "Look."), saw, Said(3, words)):
            learner.feed(event)
        Path(root, name).write_text("\n".join(after))
        return Judge(Checkout(root), dict).standing(learner.finish(0).findings[-1], "a1")


def words_on(name, number, lines, starts, how):
    last = lines.index("", starts[number])
    return [
        f"`step_{number}()` counts.",
        f"{name}:{starts[number]} counts.",
        f"{name}:{starts[number]}-{last} counts.",
    ][how]


@settings(max_examples=300)
@given(st.sampled_from(list(FORMS)), BODIES, st.integers(0, 2), st.data())
def test_no_edit_inside_an_anchor_leaves_a_finding_current(name, bodies, how, data):
    functions = list(enumerate(bodies))
    number, body = data.draw(st.sampled_from(functions))
    at = data.draw(st.integers(0, len(body)))
    new = data.draw(st.lists(STATEMENTS | st.just("n = 1 "), max_size=2))
    edited = [*body[:at], *new, *body[at + data.draw(st.integers(0, 1)) :]]
    edited = [*body, "stop()"] if edited == body else edited
    changed = [(n, edited if n == number else own) for n, own in functions]
    before, starts = source(name, functions)
    after, _ = source(name, data.draw(st.permutations(changed)))
    assert (
        judged(name, before, words_on(name, number, before, starts, how), after).verdict == "stale"
    )


@settings(max_examples=300)
@given(st.sampled_from(list(FORMS)), BODIES, BODIES, st.integers(0, 2), st.data())
def test_no_edit_outside_its_anchors_makes_a_finding_stale(name, bodies, others, how, data):
    functions = list(enumerate(bodies))
    number, body = data.draw(st.sampled_from(functions))
    changed = [(number, body), *((n, own) for n, own in enumerate(others) if n != number)]
    before, starts = source(name, functions)
    after, moved = source(name, data.draw(st.permutations(changed)))
    standing = judged(name, before, words_on(name, number, before, starts, how), after)
    assert standing.verdict == "current"
    assert render.today(standing).text == words_on(name, number, after, moved, how)
