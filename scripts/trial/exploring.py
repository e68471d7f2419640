"""Make exploring tasks: the real ones of a history, and repeats of those that have been run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from subagent_reuse.transcripts.claude.recorder import Recorder

from . import cost, runs, tool
from .timeline import Timeline


def prepare(timeline: Timeline, parity: str | None, name: str, out: Path) -> None:
    for task in timeline.usable(parity):
        if task.wrote or task.type == "Plan":
            continue
        timeline.go_to(task)
        text = briefing(timeline.tree, timeline.projects, task.prompt, task.description)
        if not text:
            print(f"Task {task.number} is left out, as it gets no briefing.")
            continue
        prompt, text = (one.replace(str(timeline.tree), ".") for one in (task.prompt, text))
        made = runs.add_task(out, f"{name}{task.number:02}", prompt, text)
        runs.copy_tree(timeline.tree, made / "tree")


def prepare_repeats(earlier: Path, repeats: Path, out: Path) -> None:
    """Ask tasks again, after their control runs.

    `repeats` has a JSON object a line: the `task`, its new `prompt`, and any `edits` to make first,
    each as [path, old text, new text].
    """
    for repeat in map(json.loads, repeats.read_text().splitlines()):
        first = earlier / "tasks" / repeat["task"]
        made = runs.add_task(out, first.name, repeat["prompt"], "")
        runs.copy_tree(first / "tree", made / "tree")
        _record(first, made / "tree", made / "projects")
        for name, old, new in repeat.get("edits", ()):
            result = tool.edit(made / "tree", name, f"{old}\n=====\n{new}\n")
            if result not in ("edited", "written"):
                sys.exit(f"{first.name}, {name}: {result}")
        text = briefing(made / "tree", made / "projects", repeat["prompt"], "")
        (made / "briefing").write_text(text)


def briefing(tree: Path, projects: Path, prompt: str, description: str) -> str:
    """Return what the product tells an explorer, with a new index in a throwaway home."""
    command = [
        sys.executable,
        "-I",
        "-m",
        "subagent_reuse",
        "brief",
        "--json",
        "--agent-type=Explore",
    ]
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.defpath, "CLAUDE_PROJECTS_DIR": str(projects)}
        arguments = ["--description", description, "--", prompt]
        return json.loads(subprocess.check_output(command + arguments, cwd=tree, env=env))["text"]


def _record(task: Path, tree: Path, projects: Path) -> None:
    """Write a control run as Claude Code would have."""
    run, session = task / "arms" / "control", Recorder.new_session(projects, str(tree))
    agent = session.user("Go.").spawn((task / "prompt").read_text(), "Explore", "Explore")
    for call in cost.calls(run):
        given = call["arguments"]
        if call["verb"] == "read" and (tree / given[0]).is_file():
            place = dict(zip(("offset", "limit"), map(int, given[1:]), strict=False))
            shown, cut, _ = tool.read(tree, *given).removesuffix("\n").partition("\n[cut: ")
            place |= {"limit": shown.count("\n") + 1} if cut else {}
            agent.result(agent.call("Read", {"file_path": str(tree / given[0])} | place), shown)
        elif call["verb"] == "grep":
            search = {"pattern": given[0], "output_mode": "content"}
            agent.result(agent.call("Grep", search), tool.grep(tree, *given))
    session.collect(agent, (run / "answer").read_text())
    time.sleep(0.05)  # An edit that follows must have a later time than the transcript.
