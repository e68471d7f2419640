"""The command that retracts a finding, written so that it is safe to paste in any folder."""

import re

from ..text.display import printable

ID = "\0"  # Placeholder for the finding's id. No path can contain NUL.

_PLAIN_ID = re.compile(r"[A-Za-z0-9]+")


def template(folder: str, *, powershell: bool) -> str:
    """Return the command, with `ID` in place of the finding's id.

    Return "" if the folder's name has non-printable characters, which a terminal could act on.
    """
    if printable(folder) != folder or not folder.isprintable():
        return ""
    command = f"subagent-reuse retract {ID}"
    if powershell:
        # PowerShell treats typographic quotes as plain ones, so they are doubled too. It also keeps
        # an environment variable set after the command, so the old value is restored.
        quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", folder)
        name = "$env:CLAUDE_PROJECT_PATH"
        return (
            f"& {{ $was = {name}; try {{ {name} = '{quoted}'; {command} }} "
            f"finally {{ {name} = $was }} }}"
        )
    # Backslashes go outside the quotes too, because fish treats them as escapes in single quotes.
    quoted = re.sub(r"['\\]", r"'\\\g<0>'", folder)
    return f"CLAUDE_PROJECT_PATH='{quoted}' {command}"


def is_safe_id(finding_id: str) -> bool:
    """Tell whether an id is safe to put in the command. An imported finding's id is untrusted."""
    return bool(_PLAIN_ID.fullmatch(finding_id))
