"""What each version of Claude Code can do. docs/compatibility.md has the same in a table."""

import re

from ...model.runs import Version

FIRST_WITH_SUBAGENT_FOLDERS = (2, 1, 2)


def parse_version(text: str) -> Version:
    found = re.match(r"([0-9]{1,6})\.([0-9]{1,6})\.([0-9]{1,6})", text)
    return tuple(map(int, found.groups())) if found else ()


def resume_tool(version: Version, *, agent_teams: bool = False) -> str:
    """Return the tool that resumes an agent, or "" if there is none."""
    if version >= (2, 1, 77):  # At first it came only with the experimental agent teams.
        return "SendMessage" if agent_teams or version >= (2, 1, 186) else ""
    if version >= (2, 0, 28):
        return "Agent" if version >= (2, 1, 63) else "Task"
    return ""


def ignores_changed_input(version: Version) -> bool:
    """Old clients change a call's input only for a hook that also approves the call."""
    return () < version <= (2, 1, 55)
