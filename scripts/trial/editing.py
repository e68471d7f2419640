"""Make editing tasks by undoing this project's own commits. A commit's tests judge the result."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from . import runs, tool

_MAX_LINES = 260  # of source that a commit changed
_SLOW = ("tests/real_client/", "tests/team/test_sync", "tests/report/test_page", "tests/test_docs")
_PROMPT = """\
Make this change to the project's source: {message}

Its tests are written already, and must not be changed. These fail now:
{failing}

They must pass, and the others in their files must go on passing."""


def prepare(repository: Path, last: str, out: Path) -> None:
    for commit in _git(repository, "rev-list", "--no-merges", "--min-parents=1", last).split():
        changes = _git(repository, "show", "--format=", "--numstat", "--no-renames", commit)
        rows = [row.split("\t") for row in changes.splitlines()]
        size = sum(int(new) + int(old) for new, old, path in rows if path.startswith("src/"))
        tests = [path for new, _, path in rows if re.match(r"tests/.*test_\w+\.py", path)]
        tests = [path for path in tests if not path.startswith(_SLOW)]
        if tests and 0 < size <= _MAX_LINES and not (out / "tasks" / commit[:7]).exists():
            _add(repository, commit, tests, out)


def has_passed(task: Path, run: Path) -> bool:
    if not (run / "result").exists():
        _git(run / "tree", "checkout", "HEAD", "--", "tests")
        failing = _failing(run / "tree", (task / "tests").read_text().split())
        (run / "result").write_text("\n".join(failing))
    return not (run / "result").read_text()


def _add(repository: Path, commit: str, tests: list[str], out: Path) -> None:
    tree = out / "candidates" / commit[:7]
    _unpack(repository, commit, tree)
    _add_python(tree)
    tests = [path for path in tests if (tree / path).exists() and not _failing(tree, [path])]
    subprocess.run(["rm", "-r", tree / "src"], check=True)
    _unpack(repository, f"{commit}^", tree, "src")
    if tests and (failing := _failing(tree, tests)):
        for step in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
            _git(tree, "-c", "user.name=t", "-c", "user.email=t@example.invalid", *step)
        message = _git(repository, "log", "-1", "--format=%B", commit).strip()
        prompt = _PROMPT.format(message=message, failing="\n".join(failing[:12]))
        task = runs.add_task(out, commit[:7], prompt, "")
        (task / "tests").write_text("\n".join(tests))
        tree.rename(task / "tree")


def _add_python(tree: Path) -> None:
    """Give a tree a Python with this one's packages, but its own source, also if it is copied."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tree / ".venv"], check=True)
    [packages] = (tree / ".venv").glob("lib/*/site-packages")
    (packages / "trial.pth").write_text(f"../../../../src\n{sysconfig.get_path('purelib')}\n")


def _failing(tree: Path, tests: list[str]) -> list[str]:
    output = tool.pytest(tree, "--tb=no", *tests)
    failing = re.findall(r"^(?:FAILED|ERROR) ([^\s\[]+)", output, re.MULTILINE)
    return list(dict.fromkeys(failing)) or ([] if " passed" in output else tests)


def _unpack(repository: Path, commit: str, tree: Path, *paths: str) -> None:
    tree.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, *paths], cwd=repository)
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(
        ["git", *arguments], cwd=folder, text=True, stderr=subprocess.PIPE
    )
