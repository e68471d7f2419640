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
        f"{_COST} Your budget is 10 calls and 500 lines of output in all: count them. Use two "
        "rounds. First get line numbers, with two or three searches for exact names. Then read "
        "only the line ranges that answer the task, all together. Never read a whole file to find "
        "something in it, and make no call merely to confirm. Go over the budget only for a "
        "question that the task asks outright. Save on reading, never on the answer: cover every "
        "point asked, with path and lines, point out any trap in what you read, and claim nothing "
        f"of code that you did not see. {_GIVES_WAY}"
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
