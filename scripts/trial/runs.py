"""A trial's folder: its tasks, and one run of each task in each arm.

tasks/NAME/prompt, tree    what an agent is asked, and the repository
tasks/NAME/briefing        what the product would add
tasks/NAME/arms/ARM        a link to that run
runs/ID/                   a run, under a name that does not give its arm away
"""

import secrets
import shlex
import subprocess
import sys
from pathlib import Path

from subagent_reuse.briefing import compose
from subagent_reuse.briefing.advice import TEXTS

_COMMANDS = """\
Reach the repository only through that command, one invocation per shell call, no pipes (parallel
calls are fine): `COMMAND read 'PATH' [FIRST_LINE [COUNT]]`, `COMMAND grep 'REGEX' ['PATH']`,
`COMMAND files 'REGEX'`."""
EXPLORING = f"""\
You are a fast, read-only code exploration agent. Run `COMMAND task` to get your task, and do it
accurately and efficiently. {_COMMANDS} Save your report (under 600 words, in English) with
`COMMAND answer <<'EOF' ... EOF`, then reply with just "done"."""
EDITING = f"""\
You are a coding agent. Run `COMMAND task` to get your task, and do it accurately and efficiently.
{_COMMANDS} Change a file with `COMMAND edit 'PATH' <<'EOF'`, the old text, a line `=====`, the new
text, `EOF` (no old text makes a new file). Run tests with `COMMAND test PYTEST_ARGUMENTS`. Save a
short report with `COMMAND answer <<'EOF' ... EOF`, then reply with just "done"."""


def tasks(out: Path) -> list[Path]:
    return sorted((out / "tasks").iterdir())


def add_task(out: Path, name: str, prompt: str, briefing: str) -> Path:
    task = out / "tasks" / name
    (task / "arms").mkdir(parents=True)
    (task / "prompt").write_text(prompt)
    (task / "briefing").write_text(briefing)
    return task


def add_arm(out: Path, arm: str, wording: Path | None) -> None:
    """Make an arm's runs, and print the command of each that has no answer yet."""
    if wording:
        TEXTS[arm] = wording.read_text().strip()
    if arm not in ("control", "briefing", *TEXTS):
        sys.exit(f"An arm is control, briefing, {', '.join(TEXTS)}, or a name with --wording.")
    print(EDITING if (tasks(out)[0] / "tests").exists() else EXPLORING)
    for task in tasks(out):
        added = (task / "briefing").read_text() if arm == "briefing" else compose.briefing(arm, [])
        text = f"{(task / 'prompt').read_text()}\n\n{added}".strip()
        link, others = task / "arms" / arm, list((task / "arms").iterdir())
        if not link.exists():
            # A briefing without findings is the advice alone, and needs no run of its own.
            same = (other.resolve() for other in others if (other / "task").read_text() == text)
            link.symlink_to(next(same, None) or new_run(out, task, text))
        if not (link / "answer").exists():
            print(f"{task.name}: {link.resolve()}/do")


def new_run(out: Path, task: Path, text: str) -> Path:
    run = out / "runs" / secrets.token_hex(3)
    run.mkdir(parents=True)
    (run / "task").write_text(text)
    if (task / "tests").exists():
        copy_tree(task / "tree", run / "tree")
    else:
        (run / "tree").symlink_to(task / "tree")
    command = shlex.join([sys.executable, "-I", str(Path(__file__).with_name("tool.py")), str(run)])
    (run / "do").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (run / "do").chmod(0o755)
    return run


def copy_tree(source: Path, target: Path) -> None:
    """Copy a repository with its files' times, on which a finding's status depends."""
    subprocess.run(["cp", "-a", source, target], check=True)


def finished(out: Path, arms: list[str]) -> list[Path]:
    """Return the tasks that have an answer in every one of some arms."""
    return [t for t in tasks(out) if all((t / "arms" / arm / "answer").exists() for arm in arms)]
