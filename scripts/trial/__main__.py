"""Make tasks, give each arm's runs to a real model, have them judged, and add up.

Give each printed command to a fresh coding agent with a shell, in the printed words and no others.
Neither drop nor repeat a run for its result.
"""

import argparse
from pathlib import Path

from . import cost, editing, exploring, judging, runs
from .timeline import Timeline


def tally(out: Path, arms: list[str]) -> None:
    tasks = runs.finished(out, arms)
    print(f"{len(tasks)} tasks. Each arm over {arms[0]}, as a geometric mean. Cost is an estimate.")
    for arm in arms if len(tasks) > 1 else ():
        pairs = [(task / "arms" / arms[0], task / "arms" / arm) for task in tasks]
        print(f"{arm}: {cost.compared(pairs)}" if arm != arms[0] else f"{arm}:")
        if (tasks[0] / "tests").exists():
            print(f"  {sum(editing.has_passed(t, t / 'arms' / arm) for t in tasks)} tasks pass")
        else:
            print(f"  {judging.summary(tasks, arms, arm)}")


def explore(out: Path, git_dir: Path, history: Path, root: str, half: str, name: str) -> None:
    exploring.prepare(Timeline(git_dir, history, root, out / "timeline"), half, name, out)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.trial", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name: str, action: object, about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about)
        added.add_argument("out", type=lambda text: Path(text).resolve(), help="the trial's folder")
        added.set_defaults(action=action)
        return added

    made = command("exploring", explore, "make tasks of a history's real ones")
    made.add_argument("git_dir", type=Path, help="the project's .git folder")
    made.add_argument("history", type=Path, help="its folder in ~/.claude/projects, or a copy")
    made.add_argument("root", help="the project's path, as that history has it")
    made.add_argument("--half", choices=["odd", "even"], help="default: all tasks")
    made.add_argument("--name", default="task", help="to tell histories apart in one trial")
    made = command("repeats", exploring.prepare_repeats, "make tasks that repeat a trial's")
    made.add_argument("earlier", type=Path, help="that trial's folder")
    made.add_argument("repeats", type=Path, help="a file of their new prompts, and any edits")
    made = command("editing", editing.prepare, "make tasks by undoing this project's commits")
    made.add_argument("repository", type=Path)
    made.add_argument("last", help="the last commit to use")
    made = command("arm", runs.add_arm, "make one arm's runs")
    made.add_argument("arm", help="control, briefing, or the name of an advice")
    made.add_argument("--wording", type=Path, help="a file with advice to try")
    command("judge", judging.prepare, "make a judge's runs").add_argument("arms", nargs="+")
    command("tally", tally, "compare arms with the first").add_argument("arms", nargs="+")
    options = vars(parser.parse_args())
    options.pop("action")(**options)


main()
