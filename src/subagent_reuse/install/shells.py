"""Write a hook's command for the shells that the client may give it to."""

import itertools
import re
import shlex

_PLAIN = re.compile(r"[A-Za-z0-9_./:-]*")
# PowerShell takes typographic quotes for plain ones.
_LIVE_IN_DOUBLE_QUOTES = '$`\\"\u201c\u201d\u201e'


def posix(words: list[str]) -> str:
    # If the program is ever deleted, spawns must go ahead without an error each.
    return f"{shlex.join(words)} || true"


def windows(words: list[str]) -> str:
    """Return one command that means the same to Git Bash and to PowerShell.

    Windows PowerShell has no `||`. The space before the semicolon is for cmd.exe, which old clients
    use: it passes the rest on as arguments, and the hook ignores those.
    """
    return " ".join([*map(_for_both, words), "; exit 0"])


def _for_both(word: str) -> str:
    # PowerShell prints a word that starts with a quote, and runs one with quotes further on.
    if _PLAIN.fullmatch(word):
        return word
    root = 3 if word[1:3] == ":/" else int(word.startswith("/"))
    runs = itertools.groupby(word[root:], _LIVE_IN_DOUBLE_QUOTES.__contains__)
    quoted = (("'{}'" if is_live else '"{}"').format("".join(run)) for is_live, run in runs)
    return word[:root] + "".join(quoted)
