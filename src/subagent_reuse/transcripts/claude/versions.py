"""What each version of Claude Code can do. docs/compatibility.md has the same in a table."""

from ...model import Version

FIRST_WITH_SUBAGENT_FOLDERS = (2, 1, 2)
FIRST_WITH_BRIEFINGS = (2, 1, 176)


def resume_tool(version: Version, *, agent_teams: bool = False) -> str:
    """Return the tool that resumes an agent, or "" if there is none."""
    if version >= (2, 1, 77):  # Before 2.1.186, SendMessage needs the experimental agent teams.
        return "SendMessage" if agent_teams or version >= (2, 1, 186) else ""
    if version >= (2, 0, 28):
        return "Agent" if version >= (2, 1, 63) else "Task"
    return ""
