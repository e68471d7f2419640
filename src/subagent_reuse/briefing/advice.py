"""Advice on how to read, which is what saves tokens. docs/performance.md has the measurements."""

from ..config import Advice

_COST = "Every call, and every line that it returns, is paid for again on each later turn."
_GIVES_WAY = "Your task and your own instructions come before this advice."

# By name. An agent that may edit is never told to leave out tests.
TEXTS = {
    "balanced": (
        f"{_COST} So leave out what the task does not turn on: the rest of a long file, tests, "
        "markup, and searches for common words. Read whole the functions that it does turn on, in "
        "few calls and all in one go. Cite path and lines, point out any trap in what you read, "
        f"and claim nothing of code that you did not see. {_GIVES_WAY}"
    ),
    "tight": (
        f"{_COST} Budget about 12 calls and 700 lines of output, in two rounds: one to locate "
        "things and read what the task names, one to read the rest. Read line ranges, not long "
        "files. Skip markup, tests and imports unless the task asks about them, and run no search "
        "merely to confirm. Go over the budget only for a question that the task asks outright. "
        "Cite path and lines, point out any trap in what you read, and claim nothing of code that "
        f"you did not see. {_GIVES_WAY}"
    ),
    "editing": (
        f"{_COST} So read the parts of long files that the task turns on, not the rest, and make "
        f"independent calls together. Make every change and check that the task needs. {_GIVES_WAY}"
    ),
}


def name_for(level: Advice, *, may_edit: bool) -> str:
    """Return the name of the advice for an agent, or "" if it gets none."""
    if level == "off":
        return ""
    return "editing" if may_edit else level
