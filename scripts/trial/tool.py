"""The one command through which an agent in a trial reaches its task and its repository.

It logs each call, and cost is modelled from that log. It runs as a file, by itself.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_READ_CHARS, _LISTED_ROWS, _TEST_LINES = 27_000, 120, 60


def read(tree: Path, name: str, first: str = "1", count: str = "2000") -> str:
    lines, shown = _inside(tree, name).read_text(errors="replace").split("\n"), ""
    for number, line in enumerate(lines[int(first) - 1 :][: int(count)], int(first)):
        if len(shown) > _READ_CHARS:
            return f"{shown}[cut: the file has {len(lines)} lines; continue from line {number}]"
        shown += f"{number}\t{line[:2000]}\n"
    return shown


def grep(tree: Path, pattern: str, *names: str) -> str:
    return _listed(_git(tree, "grep", "--untracked", "-nIP", "-e", pattern, "--", *names))


def files(tree: Path, pattern: str = "") -> str:
    names = _git(tree, "ls-files", "-co", "--exclude-standard")
    return _listed([name for name in names if re.search(pattern, name, re.IGNORECASE)])


def edit(tree: Path, name: str, given: str) -> str:
    """`given` is the old text, a line of `=====`, and the new text. No old text makes a file."""
    path = _inside(tree, name)
    old, found, new = f"\n{given}".partition("\n=====\n")
    old, new = old.removeprefix("\n"), new.removesuffix("\n")
    if not found:
        return "give the old text, a line of =====, and the new text"
    if not old:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{new}\n")
        return "written"
    if (count := path.read_text().count(old)) != 1:
        return f"not edited: the old text occurs {count} times"
    path.write_text(path.read_text().replace(old, new))
    return "edited"


def test(tree: Path, *arguments: str) -> str:
    return "\n".join(pytest(tree, "--tb=short", *arguments).splitlines()[-_TEST_LINES:])


def pytest(tree: Path, *arguments: str) -> str:
    """Run tests with the tree's own Python, in a throwaway home."""
    command = [str(tree / ".venv/bin/python"), "-m", "pytest", "-q", "-pno:cacheprovider"]
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": "/usr/bin:/bin", "COLUMNS": "160"}
        done = subprocess.run(
            [*command, *arguments], cwd=tree, env=env, capture_output=True, text=True, timeout=500
        )
    return done.stdout + done.stderr


def facts(run: Path, given: str) -> str:
    """A judge sees the answers only after listing the facts that it will count."""
    (run / "facts").write_text(given)
    return (run / "answers").read_text()


def answer(run: Path, given: str) -> str:
    (run / "answer").write_text(given)
    return "saved"


def main(folder: str, verb: str = "", *arguments: str) -> None:
    run, began = Path(folder), time.time()
    tree = (run / "tree").resolve()
    given = sys.stdin.read() if verb in ("answer", "facts", "edit") else ""
    verbs = {
        "task": (run / "task").read_text,
        "read": lambda: read(tree, *arguments),
        "grep": lambda: grep(tree, *arguments),
        "files": lambda: files(tree, *arguments),
        "answer": lambda: answer(run, given),
    }
    if (tree / ".venv").exists():
        verbs["edit"] = lambda: edit(tree, *arguments, given)
        verbs["test"] = lambda: test(tree, *arguments)
    if (run / "answers").exists():
        verbs["facts"] = lambda: facts(run, given)
    try:
        shown = verbs[verb]() if verb in verbs else f"use one of: {', '.join(verbs)}"
    except (OSError, TypeError, ValueError, re.error, subprocess.TimeoutExpired) as error:
        shown = f"failed: {error}"
    print(shown)
    call = {"began": began, "ended": time.time(), "verb": verb, "arguments": arguments}
    with (run / "log").open("a") as log:
        log.write(json.dumps(call | {"written": len(given), "shown": len(shown)}) + "\n")


def _inside(tree: Path, name: str) -> Path:
    if not (tree / name).resolve().is_relative_to(tree):
        raise ValueError("that is outside the repository")
    return tree / name


def _git(tree: Path, *arguments: str) -> list[str]:
    command = ["git", "-c", "core.quotepath=off", "--literal-pathspecs", *arguments]
    done = subprocess.run(command, cwd=tree, capture_output=True, text=True, errors="replace")
    return (done.stdout or done.stderr).splitlines()


def _listed(rows: list[str]) -> str:
    more = [f"[{len(rows) - _LISTED_ROWS} more]"] if len(rows) > _LISTED_ROWS else []
    return "\n".join([row[:220] for row in rows[:_LISTED_ROWS]] + more) or "nothing found"


if __name__ == "__main__":
    main(*sys.argv[1:])
