"""Guess which files a command or a search may have shown, without running anything.

These paths are called glimpses. A guess too many only makes a finding less likely to be current or
shared, while a missed file can leak. `*` in a path is a wildcard, and `FOLDER/**` means any file
below a folder.
"""

import re
from collections.abc import Collection, Iterator

from .. import limits

_SCANNED_CHARS = 20_000  # of a command. Anything longer is taken to be a file's content.
_MAX_FOLDERS = 3
# A command is split twice: as the shell would, and into smaller pieces, which also finds the paths
# inside a quoted script.
_SHELL_WORD = re.compile(r"""(?:\\.|"[^"\n]{0,300}+"|'[^'\n]{0,300}+'|[^\s\\"'`()<>|;&])++""")
_PIECE = re.compile(r"[^\s'\"`=<>|;&$,]++")
_QUOTING = re.compile(r"""\\(.)|["']""")
_EXPANSION = re.compile(r"\$?\{[^{}]{0,300}+\}|\$\w++|\?")
_AFTER_REVISION = re.compile(r"(?<=[\w~^]{2}:)[\w.][\w./-]*+")  # as in `git show HEAD:a.py`
_MAY_SEARCH = re.compile(r"grep|\b(?:rg|ag)\b")
# Such a command prints from files whose names are neither in it nor in its output.
_HIDES_NAMES = re.compile(
    r"(?:-exec|xargs)(?: -\S++)* (?:cat|head|tail|nl|sed|awk)\b"
    r"|grep(?: -\w++){0,5} -[a-zA-Z]{0,8}h|--no-filename"
)
# In grep's output, a line begins with `PATH:`, or with `PATH-LINE-` if it is context.
_HIT = re.compile(r"(?m)^((?:[A-Za-z]:)?[^:\n\t]{1,300}+):(\d++:)?")
_CONTEXT = re.compile(r"(?m)^((?:[A-Za-z]:)?[^:\n\t]{1,300}?)-\d++-")
_PATH = re.compile(r"[\w./\\:@()\[\]+~*$&#%!,' -]{1,300}+")


class Command:
    """The words of a shell command and of its output that could be paths."""

    def __init__(self, command: str, output: str) -> None:
        command = command[:_SCANNED_CHARS]
        written = _SHELL_WORD.findall(command)
        self._arguments = [_QUOTING.sub(r"\1", word) for word in written]
        self._hides_names = bool(_HIDES_NAMES.search(command))
        self.is_search = bool(output and _MAY_SEARCH.search(command))
        self._words = [
            *map(_as_pattern, self._arguments),
            *["./*"] * ("*" in written),
            *(piece.strip("()") for piece in _PIECE.findall(command)),
            *_AFTER_REVISION.findall(command),
        ]
        if self.is_search:
            self._words += hits(output)
            # `git grep WORD REVISION` puts the revision before each path.
            self._words += hits(re.sub(r"(?m)^[^:\n]++:", "", output)) if "git" in written else []

    def folders(self) -> Iterator[str]:
        """Yield the folders that the command may change to, each alone and after those before."""
        pairs = zip(self._arguments, self._arguments[1:], strict=False)
        changes = [folder for word, folder in pairs if word in ("cd", "-C")][:_MAX_FOLDERS]
        yield from changes
        yield from ("/".join(changes[:count]) for count in range(2, len(changes) + 1))

    def paths(self, files: Collection[str], folders: Collection[str]) -> list[str]:
        """`files` and `folders` are the names in the folder where the command ran."""
        found = paths_among(self._words, files)
        if self._hides_names:
            named = [word for word in self._arguments if word.partition("/")[0] in folders]
            found += (f"{folder}/**" for folder in named or ["."])
        return found


def hits(output: str) -> list[str]:
    """Return the paths in a search's output. A path can itself hold what looks like `-LINE-`."""
    output = output[: limits.COMMAND_CHARS]
    found = dict(_HIT.findall(output))
    paths = [
        # Before a line number, even a word such as `Makefile` is a path.
        f"./{path}" if line and path.isalpha() else _unquoted(path)
        for path, line in found.items()
        # A context line with a colon in its text begins with another hit's path.
        if not ((context := _CONTEXT.match(path)) and context[1] in found)
    ]
    return list(dict.fromkeys([*paths, *_CONTEXT.findall(output)]))


def paths_among(words: list[str], files: Collection[str]) -> list[str]:
    """Return the words that look like a path, or are among the names of a folder's `files`."""
    return [word for word in words if word in files or _looks_like_path(word)]


def _looks_like_path(word: str) -> bool:
    """Folders and wildcards count too, since a program can print the files that they cover."""
    is_option_or_url = word.startswith("-") or "://" in word
    has_sign = "." in word or "/" in word or (word.istitle() and word.endswith("file"))
    has_sign = has_sign and word.strip("./*") != "" and word[-1] != "."
    is_plain = has_sign and not is_option_or_url and word[0] != " "
    return word == "./*" or (is_plain and bool(_PATH.fullmatch(word)))


def _as_pattern(word: str) -> str:
    """Put wildcards in place of whatever the shell expands."""
    word = _EXPANSION.sub("*", re.sub(r"^\$\{?PWD\}?/", "", word))
    folder, is_recursive, _ = word.partition("/**/")
    return f"{folder}/**" if is_recursive else word


def _unquoted(path: str) -> str:
    """Git prints a path that is not ASCII in quotes, with its bytes in octal."""
    if not path.startswith('"'):
        return path
    data = re.sub(rb"\\([0-3][0-7]{2})", lambda byte: bytes([int(byte[1], 8)]), path.encode())
    return data.decode(errors="replace").strip('"')
