"""Have a fresh model judge a task's answers, in a random order and without knowing the arms."""

import json
import random
import statistics
import string
from pathlib import Path

from . import runs

INSTRUCTIONS = """\
You judge answers to a question about a code base. Run `COMMAND task` and follow it. Reach the
repository only through that command: `COMMAND read 'PATH' [FIRST_LINE [COUNT]]`,
`COMMAND grep 'REGEX' ['PATH']`, `COMMAND files 'REGEX'`. Then reply with just "done"."""
_TASK = """\
Several agents answered the task below, each in under 600 words. You judge their answers.

1. Study the repository, and list the 20 facts that the asker most needs, numbered, one a line.
   Save them with `COMMAND facts <<'EOF' ... EOF`, which then shows you the answers.
2. For each answer, note which of your facts it does not give, and its wrong claims. Check doubtful
   claims in the repository. A line number that is off by a few is not a wrong claim.
3. Rank the answers by their use to the asker, best first, with no ties.
4. Save JSON with `COMMAND answer <<'EOF' ... EOF`, in this form:
   {"missed": {"A": [3, 17], "B": []}, "wrong": {"A": [], "B": ["the claim"]},
    "ranking": ["B", "A"], "why": "one sentence"}

The task:

"""


def prepare(out: Path, arms: list[str]) -> None:
    print(INSTRUCTIONS)
    for task in runs.finished(out, arms):
        link = _link(task, arms)
        if not link.exists():
            answers = sorted({(task / "arms" / arm).resolve() for arm in arms})
            random.shuffle(answers)
            letters = dict(zip(answers, string.ascii_uppercase, strict=False))
            run = runs.new_run(out, task, _TASK + (task / "prompt").read_text())
            texts = (f"===== {letters[a]} =====\n{(a / 'answer').read_text()}" for a in answers)
            (run / "answers").write_text("\n".join(texts))
            key = {arm: letters[(task / "arms" / arm).resolve()] for arm in arms}
            link.with_suffix(".key").write_text(json.dumps(key))
            link.symlink_to(run)
        if not (link / "answer").exists():
            print(f"{task.name}: {link.resolve()}/do")


def summary(tasks: list[Path], arms: list[str], arm: str) -> str:
    """Sum up one arm's verdicts, and compare it with the first arm."""
    facts, gaps, wrong, preferred = [], [], 0, 0
    for link in (_link(task, arms) for task in tasks):
        if (link / "answer").exists():
            verdict = json.loads((link / "answer").read_text())
            key = json.loads(link.with_suffix(".key").read_text())
            own, first = key[arm], key[arms[0]]
            facts.append(20 - len(verdict["missed"][own]))
            gaps.append(len(verdict["missed"][first]) - len(verdict["missed"][own]))
            wrong += len(verdict["wrong"][own])
            preferred += verdict["ranking"].index(own) < verdict["ranking"].index(first)
    if len(facts) < 2:
        return "not judged"
    text = f"{statistics.mean(facts):.2f} facts of 20, {wrong} wrong claims"
    margin = 2 * statistics.stdev(gaps) / len(gaps) ** 0.5
    against = f"; {statistics.mean(gaps):+.2f} ± {margin:.2f} facts, preferred {preferred} of "
    return text if arm == arms[0] else f"{text}{against}{len(facts)}"


def _link(task: Path, arms: list[str]) -> Path:
    return task / f"judge-{'-'.join(sorted(arms))}"
