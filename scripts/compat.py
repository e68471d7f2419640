"""Run the real-client tests on past clients and the current one, and print the table for the docs.

Needs npm and node. Usage: python -m scripts.compat [VERSION...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[1]
VERSIONS = ["1.0.128", "2.0.77", "2.1.55", "2.1.176", "current"]
# Each row of the table, and a part of the names of its tests.
ROWS = {
    "Setup, discovery, routing and freshness": "test_freshness",
    "An agent is found the instant it has returned": "the_instant",
    "Deny rules, hooks and other servers still work": "deny_rules",
    "Spawns go ahead when the hook is broken": "whatever_is_broken",
    "`brief` from a new session": "new_session_is_told",
    "`resume`, by following `next_step`": "following_next_step",
    "No `resume` where the client has no tool for it": "only_if_the_client",
    "`brief` after `/clear`": "after_clear",
    "Briefings": "receives_only",
    "A briefing follows moved code, and ends with a changed constant": "follows_its_function",
    "The hook runs at a subagent's start": "as_a_subagent_starts",
    "Another hook's change to the call stands": "another_hooks_change",
    "Plugin": "the_plugin",
    "Forks, nested agents and worktree isolation": "forks_nested",
}


def fetch(version: str) -> None:
    folder = ROOT / ".clients" / version
    if version != "current" and not (folder / "node_modules").exists():
        package = f"@anthropic-ai/claude-code@{version}"
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--prefix", folder, package], check=True
        )


def column(version: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        options = ["-q", "-n", "auto", f"--claude={version}", f"--junitxml={report}"]
        command = [sys.executable, "-m", "pytest", "tests/real_client", *options]
        command.append("--ignore=tests/real_client/test_other_agents.py")
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False)
        cases = list(ElementTree.parse(report).iter("testcase"))
    cells = []
    for part in ROWS.values():
        own = [case for case in cases if part in f"{case.get('classname')} {case.get('name')}"]
        outcomes = {child.tag for case in own for child in case}
        failed = not own or outcomes & {"failure", "error"}
        cells.append("FAILED" if failed else "-" if "skipped" in outcomes else "passes")
    return cells


def main() -> None:
    versions = sys.argv[1:] or VERSIONS
    for version in versions:
        fetch(version)
    columns = [column(version) for version in versions]
    for row in (["", *versions], ["---"] * (len(versions) + 1), *zip(ROWS, *columns, strict=True)):
        print(f"| {' | '.join(row)} |")
    sys.exit(any("FAILED" in cells for cells in columns))


if __name__ == "__main__":
    main()
