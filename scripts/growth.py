"""Time every pass over text on hostile input, at one size and at ten times that."""

import time
from collections.abc import Callable
from pathlib import Path

from subagent_reuse import config
from subagent_reuse.briefing import policy
from subagent_reuse.model import Agent, Knowledge
from subagent_reuse.project.checkout import Checkout
from subagent_reuse.project.project import Project
from subagent_reuse.project.status import Checker, Verdict
from subagent_reuse.search import query
from subagent_reuse.text import escaping, prose, terms
from subagent_reuse.text.redact import scrub
from subagent_reuse.tools import budget
from subagent_reuse.tools.service import Service
from subagent_reuse.transcripts.claude import lines, results
from subagent_reuse.transcripts.events import Prompted, Ran, Rested, Said, Saw
from subagent_reuse.transcripts.learner import SubagentLearner

# Each is repeated. The first of a pair comes once, before the rest.
SHAPES: list[str | tuple[str, str]] = [
    *"aA1 \n`*_({</.",
    *("deadbeef", "登录回调", "aB"),
    *("a.py ", "a/", "a.b", "a.py:1,", "`a` ", "- a\n", "# a\n", "| a ", "line 1 ", "no ", "é."),
    *("**a**\n", "token=a.b;", 'password="', "pwd=(", "://a:", "| password ", "a-1-", "a:", '{"'),
    *("<system-reminder>", "cat a;", "```\n", "{a,", "ok ", "'a "),
    ("Path: ", "a.jar:"),
    ("<prior-work>", " "),
    ("<teammate-message", ' a="'),
    ("a.py", " "),
]
SIZE = 4000


def learn(text: str, files: int = 1) -> Knowledge:
    learner = SubagentLearner(Agent("a1"), Project("/nowhere"))
    learner.feed(Prompted(1, text))
    for number in range(files):
        learner.feed(
            Saw(f"m{number}/a.py", 1, ["def a():", "    pass"], True, at=2, cwd="/nowhere")
        )
    learner.feed(Ran("cat -n b.py; grep -n a c.py", text, at=2, cwd="/nowhere"))
    learner.feed(Said(3, text))
    learner.feed(Rested(3, True))
    return learner.finish(0)


def check(text: str, files: int = 1) -> list[Verdict]:
    checker = Checker(Project("/nowhere"), Checkout("/nowhere"))
    return list(map(checker.check, learn(text, files).sections))


PASSES: dict[str, Callable[[str], object]] = {
    "redaction": scrub,
    "learning and checking": check,
    "prompts": lambda text: (
        escaping.prompt_hash(text),
        prose.paths_in(text),
        escaping.wrap(text),
    ),
    "queries": lambda text: (query.query_terms(text), query.questions(text), terms.terms(text)),
    "descriptions": policy.is_review,
    "excerpts": lambda text: budget.excerpt(text, ["a"], 300),
    "results": lambda text: (results.parse_read(text, 0), results.shell_output(text)),
    "transcript lines": lambda text: lines.salvage(text.encode()),
}


def text_of(shape: str | tuple[str, str], size: int) -> str:
    head, part = ("", shape) if isinstance(shape, str) else shape
    return head + part * (size // len(part))


def seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        started = time.process_time()
        action()
        times.append(time.process_time() - started)
    return min(times)


def measure(folder: Path) -> None:
    print(f"Growth from {SIZE:,} to {10 * SIZE:,} characters, worst of {len(SHAPES)} shapes:")
    for name, run in PASSES.items():
        found = []
        for shape in SHAPES:
            small, large = (text_of(shape, size) for size in (SIZE, 10 * SIZE))
            times = seconds(lambda r=run, t=small: r(t)), seconds(lambda r=run, t=large: r(t))
            found.append((times[1] / max(times[0], 0.0005), times[1], shape))  # Less is noise.
        (ratio, _, steepest), (_, most, slowest) = (
            max(found, key=lambda f: f[0]),
            max(found, key=lambda f: f[1]),
        )
        print(
            f"  {name}: {ratio:.0f}x for {steepest!a}; "
            f"at most {most * 1000:.0f} ms, for {slowest!a}"
        )
    for name, run_many in {
        "same-named files": same_named,
        "notes": lambda n: notes(folder, 2 * n),
    }.items():
        few, many = (seconds(lambda r=run_many, n=count: r(n)) for count in (100, 1000))
        print(f"  ten times as many {name}: {many / few:.0f}x, {many:.2f} s")


def same_named(count: int) -> None:
    check("\n".join(f"- m{n}/a.py and a.py have `a()`, {n}." for n in range(count)), count)


def notes(folder: Path, count: int) -> None:
    place = folder / f"notes-{time.monotonic_ns()}"
    names = ("CLAUDE_PROJECT_PATH", "CLAUDE_CONFIG_DIR", "SUBAGENT_DATA_DIR")
    service = Service(config.load({name: str(place / name) for name in names}), waits=True)
    service.call("register_agent", {"description": "Notes", "agent_id": "r1"})
    for number in range(count):
        service.call("log_work", {"agent_id": "r1", "notes": f"Note {number} on a.py."})
    service.close()
