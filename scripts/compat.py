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
# Each row of the table, and parts of the names of its tests.
ROWS = {
    "Setup, learning and freshness": ["test_freshness", "the_instant"],
    "Your deny rules, hooks and servers still work": ["deny_rules"],
    "Routing": ["only_if_the_client", "new_session_is_told"],
    "Resuming": ["following_next_step"],
    "Briefings": ["explorers", "eight_at_once", "custom_agent", "plan_implement", "each_scope"],
    "A resumed agent is told of changes": ["resumed_agent"],
    "Spawns go ahead when the hook is broken": ["whatever_is_broken"],
    "The plugin, and version 0.1's entries": ["the_plugin", "version_0_1"],
    "Forks, nested agents and worktrees": ["forks_nested"],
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
        options = ["-q", f"--claude={version}", f"--junitxml={report}"]
        command = [sys.executable, "-m", "pytest", "tests/real_client", *options]
        command.append("--ignore=tests/real_client/test_other_agents.py")
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=False)
        cases = list(ElementTree.parse(report).iter("testcase"))
    cells = []
    names = {case: f"{case.get('classname')} {case.get('name')}" for case in cases}
    for parts in ROWS.values():
        own = [case for case in cases if any(part in names[case] for part in parts)]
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
