"""Tell which files a shell command showed or changed."""

import re
from collections.abc import Iterator

from msgspec import Struct

from ..text import paths
from .shell_syntax import Command, Pipeline, pipelines

_SILENT = {"cd", "true", "export", "set", "mkdir", "sleep"}
_RANGE = re.compile(r"(\d{1,9})(?:,(\d{1,9}|\$))?p(?:; ?\d+q)?;?")
_RANGES = re.compile(r"(?:\d+(?:,(?:\d+|\$))?p;? ?)+")
_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\+?\d{1,9})")


class Show(Struct):
    """Lines `start` to `end` of a file were printed.

    `exact` means that the command's output is those lines and nothing else. `whole` means that the
    output contains the entire file.
    """

    path: str
    start: int = 1
    end: int | None = None
    numbered: bool = False
    exact: bool = True
    whole: bool = False


class Change(Struct):
    path: str
    content: str | None = None


Effect = Show | Change


def effects(source: str) -> list[Effect]:
    """Return the reads and changes that a successful command made, in order.

    Relative paths start from the directory in which the command began.
    """
    found: list[Effect] = []
    folder: str | None = ""
    printers = 0
    for pipeline in pipelines(source):
        name, *arguments = pipeline.commands[0].words or ["true"]
        if name in ("cd", "pushd", "popd"):
            target = arguments[0] if len(arguments) == 1 and arguments[0] != "-" else None
            folder = _joined(folder, target) if target and name == "cd" else None
        printers += not (name in _SILENT or pipeline.commands[-1].redirected)
        own: list[Effect] = [*_shows(pipeline), *_changes(pipeline)]
        for effect in own:
            if path := _joined(folder, effect.path):
                effect.path = path
                found.append(effect)
    shows = [effect for effect in found if isinstance(effect, Show)]
    for show in shows:
        show.exact &= printers == 1 and len(shows) == 1
    return found


def _joined(folder: str | None, path: str) -> str | None:
    if paths.is_absolute(path):
        return path
    if folder is None:
        return None
    return f"{folder}/{path}" if folder else path


def _shows(pipeline: Pipeline) -> Iterator[Show]:
    if not pipeline.certain or any(command.redirected for command in pipeline.commands):
        return
    stages = [_stage(command) for command in pipeline.commands]
    show, files = Show(""), []
    for at, stage in enumerate(stages):
        if stage is None or (at > 0 and stage[1]):
            return
        show = _through(show, stage[0])
        files += stage[1]
    if len(files) > 1 and len(stages) > 1:
        return  # A filter such as `head` may have dropped all of the later files.
    whole = show.exact and (show.start, show.end) == (1, None)
    for path in filter(None, files):
        yield Show(path, show.start, show.end, show.numbered, show.exact and len(files) == 1, whole)


def _through(first: Show, then: Show) -> Show:
    """Return the lines that are left when one command's output is piped through another."""
    shift = first.start - 1
    ends = [end for end in (first.end, then.end and then.end + shift) if end is not None]
    start, end = then.start + shift, min(ends, default=None)
    exact = first.exact and then.exact and (end is None or start <= end)
    return Show("", start, end, first.numbered or then.numbered, exact)


def _stage(command: Command) -> tuple[Show, list[str | None]] | None:
    """Return the line range that a pipeline stage prints, and the files that it opens.

    Return None unless the command is a recognised form of cat, nl, head, tail or sed.
    """
    name, *words = command.words or [None]
    takes_value = {"head": ("-n", "-c"), "tail": ("-n", "-c"), "nl": ("-b", "-w", "-s")}
    options, files = _split(words, takes_value.get(name or "", ()))
    flags = " ".join(options)
    show = None
    if name == "cat":
        show = Show("", numbered=flags == "-n", exact=flags in ("", "-n"))
    elif name == "nl":
        show = Show("", numbered=True, exact=flags in ("", "-ba", "-b a"))
    elif name in ("head", "tail"):
        show = _counted(name, flags)
    elif name == "sed" and flags in ("-n", "-n -e", "-ne") and files:
        show = _sed_range(files.pop(0) or "")
    return (show, files or ([command.stdin] if command.stdin else [])) if show else None


def _counted(name: str, flags: str) -> Show:
    found = _COUNT.fullmatch(flags or "-10")
    if found and name == "head":
        return Show("", 1, int(found[1]))
    if found and found[1].startswith("+"):
        return Show("", max(int(found[1]), 1))
    return Show("", exact=False)  # For example `tail -n 5`, whose line numbers are unknown.


def _sed_range(script: str) -> Show | None:
    if found := _RANGE.fullmatch(script):
        end = None if found[2] == "$" else int(found[2] or found[1])
        return Show("", max(int(found[1]), 1), end)
    return Show("", exact=False) if _RANGES.fullmatch(script) else None


def _changes(pipeline: Pipeline) -> Iterator[Change]:
    for command in pipeline.commands:
        known = command.words == ["cat"] and pipeline.certain and len(command.overwrites) == 1
        yield from (Change(path, command.heredoc if known else None) for path in command.overwrites)
        yield from (Change(path) for path in (*command.appends, *_edited(command)) if path)


def _edited(command: Command) -> list[str | None]:
    name, *words = command.words or [None]
    options, files = _split(words, ("-e", "-f") if name in ("sed", "perl") else ())
    if name in ("sed", "perl"):
        if not any(re.match(r"-[nrEpz0]*i|--in-place", option) for option in options):
            return []
        files = [file for file in files if file != ""]  # BSD: sed -i '' ...
        has_script = any(option.startswith(("-e ", "-f ", "--expression=")) for option in options)
        return files if has_script else files[1:]
    if name == "tee" or (name == "rm" and options in ([], ["-f"])):
        return files
    if name in ("cp", "mv") and options in ([], ["-f"]) and len(files) == 2:
        # Without an extension, either may be a folder.
        named = [file if re.search(r"\w\.\w+$", file or "") else None for file in files]
        return named if name == "mv" else named[1:]
    return []


def _split(
    words: list[str | None], takes_value: tuple[str, ...]
) -> tuple[list[str], list[str | None]]:
    options: list[str] = []
    operands: list[str | None] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word in takes_value:
            options.append(f"{word} {next(rest, None)}")
        elif word and word.startswith("-"):
            options.append(word)
        else:
            operands.append(word)
    return options, operands
