"""python -m scripts.trial COMMAND. Everything runs in a throwaway home under OUT."""

import argparse
import json
import sys
from pathlib import Path

from . import currency, reach, runs
from .timeline import Timeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, about in {
        "reach": "compare briefings with what the real agents went on to read",
        "currency": "count current findings, and sample some for judging",
        "prepare": "make a control and a briefed run for each read-only task",
    }.items():
        command = commands.add_parser(name, help=about)
        command.add_argument("git_dir", type=Path, help="the project's .git folder")
        command.add_argument(
            "history", type=Path, help="its folder in ~/.claude/projects, or a copy"
        )
        command.add_argument("root", help="the project's path, as that history has it")
        command.add_argument("out", type=Path)
        command.add_argument("--tasks", choices=["odd", "even"], help="default: all")
    tally = commands.add_parser("tally", help="compare the finished pairs")
    tally.add_argument("outs", nargs="+")
    options = parser.parse_args()
    if options.command == "tally":
        return runs.tally(*options.outs)
    out = options.out.resolve()
    timeline = Timeline(options.git_dir, options.history, options.root, out / "timeline")
    tasks = timeline.usable(options.tasks)
    if not tasks:
        sys.exit("No task after the first five read files as some commit has them.")
    if options.command == "prepare":
        return runs.prepare(timeline, tasks, out)
    measure = reach.score if options.command == "reach" else currency.count
    return print(json.dumps(measure(timeline, tasks)))


main()
