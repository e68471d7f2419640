"""The command that retracts a finding, written so that it is safe to paste in any folder."""

import re

from ..text.display import printable

ID = "\0"  # stands for the finding's id. No path holds it.

_PLAIN_ID = re.compile(r"[A-Za-z0-9]+")


def template(folder: str, *, powershell: bool) -> str:
    """Return "" if the folder's name has characters that a terminal would act on."""
    if printable(folder) != folder or not folder.isprintable():
        return ""
    command = f"subagent-reuse retract {ID}"
    if powershell:
        # It takes typographic quotes for plain ones, and a variable would outlive the command.
        quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", folder)
        name = "$env:CLAUDE_PROJECT_PATH"
        return (
            f"& {{ $was = {name}; try {{ {name} = '{quoted}'; {command} }} "
            f"finally {{ {name} = $was }} }}"
        )
    # Backslashes go outside the quotes too, because fish reads them inside.
    quoted = re.sub(r"['\\]", r"'\\\g<0>'", folder)
    return f"CLAUDE_PROJECT_PATH='{quoted}' {command}"


def takes(finding_id: str) -> bool:
    """An imported finding's id is someone else's text."""
    return bool(_PLAIN_ID.fullmatch(finding_id))
