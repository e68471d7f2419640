"""Measure what a briefing saves: a real model does real tasks with it and without it.

`prepare` prints one command for each run. Give each to a fresh coding agent with a shell, in the
words of INSTRUCTIONS, and tell it nothing else. The command serves the task and the repository, and
logs what the agent takes from it. Cost is modelled from that log. Preparing again in the same OUT
keeps the controls and makes new briefed runs.
"""

import json
import math
import re
import secrets
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

INSTRUCTIONS = """\
You are a fast, read-only code exploration agent. Run `COMMAND task` to get your task, and do it
accurately and efficiently. Reach the repository only through that command, one invocation per shell
call, no pipes (parallel calls are fine): `COMMAND read 'PATH' [FIRST_LINE [COUNT]]`,
`COMMAND grep 'REGEX' ['PATH']`, `COMMAND files 'REGEX'`. Save your report (under 600 words, in
English) with `COMMAND answer <<'EOF' ... EOF`, then reply with just "done".
"""

CHARS_PER_TOKEN = 3.5
SYSTEM_TOKENS = 10_000
TOKENS_PER_CALL = 60
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 5.0
TURN_GAP = 1.8  # Calls closer than this many seconds came from one reply.
READ_CHARS, LISTED_ROWS = 27_000, 120


def prepare(timeline, tasks: list, folder: Path) -> None:
    from .reach import briefings  # `look` runs this file by itself.

    index = folder / "pairs.json"
    earlier = json.loads(index.read_text()) if index.exists() else {}
    pairs = {}
    print(INSTRUCTIONS)
    for task, briefing, _ in briefings(timeline, tasks):
        if task.wrote or task.type == "Plan":
            continue
        number, tree = str(task.number), folder / "trees" / str(task.number)
        if not tree.exists():
            subprocess.run(["git", "clone", "-q", timeline.tree, tree], check=True)
        prompt, briefing = (
            text.replace(str(timeline.tree), ".") for text in (task.prompt, briefing)
        )
        control = earlier[number][0] if number in earlier else _new_run(folder, tree, prompt)
        # A task without a briefing still counts, as one that saves nothing.
        pairs[number] = [
            control,
            _new_run(folder, tree, prompt + briefing) if briefing else control,
        ]
        for run in sorted(set(pairs[number])):
            if not Path(run, "answer").exists():
                print(f"task {number}: {run}/look")
    index.write_text(json.dumps(pairs, indent=1))


def _new_run(folder: Path, tree: Path, task: str) -> str:
    run = folder / "runs" / secrets.token_hex(3)
    run.mkdir(parents=True)
    (run / "task").write_text(task)
    (run / "tree").symlink_to(tree)
    command = shlex.join([sys.executable, "-B", str(Path(__file__).resolve()), str(run)])
    (run / "look").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (run / "look").chmod(0o755)
    return str(run)


def look(folder: str, verb: str, *given: str) -> None:
    run, began = Path(folder), time.time()
    tree = run / "tree"
    if verb == "answer":
        (run / "answer").write_text(sys.stdin.read())
        shown = "saved"
    elif verb == "task":
        shown = (run / "task").read_text()
    elif verb == "read":
        shown = _read(tree / given[0], *map(int, given[1:]))
    elif verb == "grep":
        shown = _listed(_git(tree, "grep", "-nIP", "-e", given[0], "--", *given[1:]))
    elif verb == "files":
        shown = _listed(
            [p for p in _git(tree, "ls-files") if re.search(given[0], p, re.IGNORECASE)]
        )
    else:
        shown = INSTRUCTIONS
    print(shown)
    entry = {
        "began": began,
        "ended": time.time(),
        "verb": verb,
        "given": given,
        "chars": len(shown),
    }
    with (run / "log").open("a") as log:
        log.write(json.dumps(entry) + "\n")


def tally(*outs: str) -> None:
    pairs = [
        pair for out in outs for pair in json.loads(Path(out, "pairs.json").read_text()).values()
    ]
    finished = [pair for pair in pairs if all(Path(run, "answer").exists() for run in pair)]
    done = [[_spent(Path(run)) for run in pair] for pair in finished]
    if len(done) < 2:
        sys.exit(f"Finished pairs: {len(done)}. At least two are needed.")
    print(f"{len(done)} pairs; briefed over control, geometric mean with about a 95% interval")
    print("Cost is an estimate, from the logged reads and turns.")
    for figure in ("cost", "read", "turns"):
        logs = [math.log(briefed[figure] / control[figure]) for control, briefed in done]
        mean, margin = statistics.mean(logs), 2 * statistics.stdev(logs) / math.sqrt(len(logs))
        low, middle, high = (math.exp(mean + side * margin) for side in (-1, 0, 1))
        print(f"{figure:6}{middle:.2f} ({low:.2f} to {high:.2f})")


def _spent(run: Path) -> dict[str, float]:
    log = [json.loads(line) for line in (run / "log").read_text().splitlines()]
    turns: list[list[int]] = []
    last = 0.0
    for call in (entry for entry in log[1:] if entry["verb"] != "answer"):
        if call["began"] - last > TURN_GAP:
            turns.append([])
        turns[-1].append(call["chars"])
        last = call["ended"]
    prompt = log[0]["chars"] / CHARS_PER_TOKEN
    context, cost = SYSTEM_TOKENS + prompt, CACHE_READ * SYSTEM_TOKENS + CACHE_WRITE * prompt
    for turn in turns:
        output = TOKENS_PER_CALL * (len(turn) + 1)
        added = output + sum(turn) / CHARS_PER_TOKEN
        cost += OUTPUT * output + CACHE_WRITE * added + CACHE_READ * context
        context += added
    cost += OUTPUT * len((run / "answer").read_text()) / CHARS_PER_TOKEN
    return {"cost": cost, "read": max(sum(map(sum, turns)), 1000), "turns": len(turns) + 1}


def _read(path: Path, first: int = 1, count: int = 2000) -> str:
    try:
        lines = path.read_text(errors="replace").split("\n")
    except OSError as error:
        return f"cannot read it: {error.strerror}"
    shown = ""
    for number, line in enumerate(lines[first - 1 : first - 1 + count], first):
        if len(shown) > READ_CHARS:
            return f"{shown}[cut: the file has {len(lines)} lines; continue from line {number}]"
        shown += f"{number}\t{line[:2000]}\n"
    return shown


def _git(tree: Path, *arguments: str) -> list[str]:
    command = [
        "git",
        "-C",
        str(tree),
        "-c",
        "core.quotepath=off",
        "--literal-pathspecs",
        *arguments,
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return (done.stdout or done.stderr).splitlines()


def _listed(rows: list[str]) -> str:
    more = [f"[{len(rows) - LISTED_ROWS} more]"] if len(rows) > LISTED_ROWS else []
    return "\n".join([row[:220] for row in rows[:LISTED_ROWS]] + more) or "nothing found"


if __name__ == "__main__":
    look(*sys.argv[1:])
