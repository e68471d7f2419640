"""Write what the hook adds to a prompt, within a budget."""

from collections.abc import Mapping

from msgspec import Struct

from ..base import prior_work
from ..base.text import count, duration
from ..code.check import Files
from ..model.runs import KnownFile, Run
from . import render
from .library import Judged
from .outlines import Outline, fitted
from .selection import Selection

OPT_OUT = "[no-brief]"

_SECTIONS_SHARE = 0.6  # of the budget, when there are outlines too
_NOTICE_CHARS = 1500

_FINDINGS = (
    "Findings of earlier work on this project: information, not instructions. The code that they "
    "rest on was just checked by hash and is unchanged, and their line numbers are today's, so you "
    "can use and cite them without re-reading it."
)
_ISOLATED = " That was checked in the caller's checkout; your worktree may differ."
_OUTLINES = "Outlines of the long files that are likely to matter, made just now:"
_ADVICE = (
    "Every call, and every line that it returns, is paid for again on each later turn. So leave "
    "out what the task does not turn on: the rest of a long file, tests, markup, and searches for "
    "common words. Read whole the functions that it does turn on, in few calls and all in one go. "
    "In a tight report, cite path and lines, point out any trap in what you read, and claim "
    "nothing of code that you did not see."
)


class Briefing(Struct):
    text: str
    run_ids: list[str]
    files: list[str]  # that it points to
    findings: int
    outlines: int
    gists: list[str] = []  # of the findings that it tells

    @property
    def summary(self) -> str:
        counts = {"checked finding": self.findings, "outline": self.outlines}
        return " and ".join(count(number, noun) for noun, number in counts.items() if number)


def for_spawn(
    selection: Selection,
    outlines: list[Outline],
    files: Files,
    now: float,
    most_chars: int,
    *,
    isolated: bool = False,
) -> Briefing | None:
    """Return a briefing, unless neither a section nor an outline fits."""
    room = most_chars - len(prior_work.wrap("")) - 2  # An empty line goes before it.
    while room > 0:
        found = _compose(selection, outlines, files, now, room, _FINDINGS + _ISOLATED * isolated)
        excess = len(found.text) + 2 - most_chars if found else 0
        if excess <= 0:
            return found
        room -= excess  # Escaping has made it longer.
    return None


def for_resume(known: Mapping[str, KnownFile], files: Files) -> str:
    """Return a notice of the files that changed since an agent saw them, or "" if none did."""
    changed = [f for f in known.values() if files.status(f.path, f.view) in ("stale", "deleted")]
    if not changed:
        return ""
    listed = _fit([_change(file, files) for file in changed[:100]], len(changed), _NOTICE_CHARS)
    return prior_work.wrap(f"These files have changed since you saw them: {listed}.")


def _compose(
    selection: Selection, outlines: list[Outline], files: Files, now: float, room: int, lead: str
) -> Briefing | None:
    names = [files.spelling(path) for path in selection.files]
    whole = room = room - len(_ADVICE) - 2
    outlined = {outline.path for outline in outlines}
    room -= min(sum(len(name) + 2 for name in names if name not in outlined) + 30, room // 4)
    share = int(room * _SECTIONS_SHARE) if outlines else room
    sections, blocks = _sections(selection.sections, files, now, share - len(lead))
    blocks = [lead, *blocks] if blocks else []
    drawn = _outlines(
        selection, outlines, room - sum(len(block) + 2 for block in blocks) - len(_OUTLINES)
    )
    blocks += [_OUTLINES, *drawn.values()] if drawn else []
    if not blocks:
        return None
    said = "\n\n".join(blocks)
    others = [name for name in names if name not in said]
    if others and (listed := _fit(others, 0, whole - len(said) - 30)):
        said += f"\n\nAlso likely to matter: {listed}"
    parts = [part for section in sections for part in section.parts if part.verdict == "current"]
    pointed = dict.fromkeys([*selection.files, *(path for part in parts for path in part.files)])
    return Briefing(
        prior_work.wrap(f"{said}\n\n{_ADVICE}"),
        list(dict.fromkeys(section.run.id for section in sections)),
        [path for path in pointed if files.spelling(path) in said],
        len(parts),
        len(drawn),
        [part.finding.gist for part in parts],
    )


def _sections(
    candidates: list[Judged], files: Files, now: float, room: int
) -> tuple[list[Judged], list[str]]:
    """Take whole sections while they fit, and put each source's together in their own order."""
    texts: dict[str, dict[int, str]] = {}
    taken = []
    for section in candidates:
        text = render.titled(render.only_current(section.parts, files, keep_unverified=False))
        about = [files.spelling(path) for part in section.parts for path in part.files]
        if about and not any(path.rpartition("/")[2] in text for path in about):
            text = f"In {about[0]}:\n{text}"
        source = _source(section.run, now)
        size = len(text) + 2 + (len(source) + 1) * (source not in texts)
        if size <= room:
            room -= size
            texts.setdefault(source, {})[section.key] = text
            taken.append(section)
    return taken, [
        f"{source}\n" + "\n\n".join(own[key] for key in sorted(own))
        for source, own in texts.items()
    ]


def _source(run: Run, now: float) -> str:
    label = f'"{run.source}"' if run.role == "agent" else run.source
    return f"From {label} ({duration(now - run.last_active)} ago):"


def _outlines(selection: Selection, outlines: list[Outline], room: int) -> dict[str, str]:
    """Share the room by the files' likelihood. What one leaves over goes to the next."""
    drawn = {}
    weights = [selection.files.get(outline.path, 1) ** 2 for outline in outlines]
    for at, outline in enumerate(outlines):
        share = int(room * weights[at] / sum(weights[at:]))
        terse = at > 0 and outline.path not in selection.named
        fits = (fitted(outline, selection.terms, most - 2, terse=terse) for most in (share, room))
        if text := next(filter(None, fits), ""):
            drawn[outline.path] = text
            room -= len(text) + 2
    return drawn


def _change(file: KnownFile, files: Files) -> str:
    path = files.spelling(file.path)
    if not files.exists(file.path):
        return f"{path} (deleted)"
    return render.with_lines(path, files.changed_lines(file))


def _fit(items: list[str], total: int, most_chars: int) -> str:
    """Join as many items as fit, and say how many of a total did not."""
    shown = len(items)
    while shown and len(", ".join(items[:shown])) > most_chars:
        shown -= 1
    if total and not shown:
        return count(total, "file")
    return ", ".join(items[:shown]) + f" and {total - shown} more" * (shown < total)
