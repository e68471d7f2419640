"""Pick an agent's report out of its messages, and split messages into sections."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from .. import limits
from ..model import FINDING_KINDS, TASK_KINDS, Kind, Section, Snapshot, section_id
from ..project.project import Project
from ..text import markdown, paths, prose
from ..text.display import clip
from ..text.markdown import Part
from ..text.redact import scrub

_SIGN_OFF_CHARS = 600
_ASIDE_CHARS = 200
_LOOK_BACK = 8  # messages


class Message(Struct):
    kind: Kind
    moment: int
    text: str
    snapshot: Snapshot | None = None  # None if the message cannot be a report
    is_sent: bool = False  # to the parent, with a tool


def pick(messages: list[Message]) -> list[Message]:
    """Return the messages that make up the report, among those of one run of an agent.

    The report is what was sent to the parent, or else the last message that is not a mere sign-off
    such as "Done, see above."
    """
    recent = [m for m in messages[:-_LOOK_BACK] if m.is_sent] + messages[-_LOOK_BACK:]
    chosen = len(recent) - 1
    for at in reversed(range(chosen)):
        if all(_signs_off(later, recent[at]) for later in recent[at + 1 :]):
            chosen = at
            if len(recent[at].text) > _SIGN_OFF_CHARS:
                break
    report = recent[chosen : chosen + 1]
    # Earlier messages to the parent, and any later messages, join the report if they mention a path
    # or an identifier.
    others = [m for m in recent[:chosen] if m.is_sent] + recent[chosen + 1 :]
    report += (message for message in others if references(message.text))
    return sorted(report, key=lambda message: message.moment)


def sections(agent_id: str, messages: list[Message], latest: Snapshot) -> Iterator[Section]:
    """Split an agent's messages into sections.

    A report keeps the snapshot from when it was written. Other messages get `latest`.
    """
    repeats: Counter[tuple[str, ...]] = Counter()
    for message in messages:
        snapshot = message.snapshot if message.kind in FINDING_KINDS else None
        for kind, (headings, text) in split(message.kind, message.text):
            words = (*headings[-1:], text)
            repeats[words] += 1
            identifier = section_id(agent_id, words, repeats[words])
            yield Section(identifier, kind, message.moment, text, headings, snapshot or latest)


def split(kind: Kind, text: str) -> Iterator[tuple[Kind, Part]]:
    """Yield a message's sections. A report's greeting and closing question are only remarks."""
    if kind in TASK_KINDS:
        yield from [(kind, Part((), text))] if text else []
        return
    parts = markdown.sections(text)
    if kind not in ("summary", "report") or not parts:
        yield from ((kind, part) for part in parts)
        return
    if len(parts) > 1 and not parts[0].headings and _is_aside(parts[0].text):
        yield "learning", parts.pop(0)
    body, _, last = parts[-1].text.rpartition("\n\n")
    asks = last.endswith(("?", "\uff1f")) and _is_aside(last)
    if asks:
        parts[-1:] = [Part(parts[-1].headings, body.rstrip())] if body.strip() else []
    yield from ((kind, part) for part in parts)
    if asks:
        yield "learning", Part((), last)


def storable(text: str, project: Project) -> str:
    """Redact and truncate text for storage.

    Absolute paths into the main checkout become relative, so that they hold in any checkout.
    """
    # Redact first: the redaction rules would miss a secret that truncation had cut in two.
    text = clip(scrub(text[: 2 * limits.MESSAGE_CHARS]).strip(), limits.MESSAGE_CHARS)
    if paths.name(project.key).lower() not in text.lower():
        return text
    pieces, done = [], 0
    for start, end, path in sorted(m for m in prose.mentions(text) if paths.is_absolute(m.path)):
        is_verbatim = start >= done and text[start:end] == path
        if is_verbatim and project.relative(path) and not project.worktree_of(path):
            pieces += [text[done:start], _relative(path, project)]
            done = end
    return "".join(pieces) + text[done:]


def references(text: str) -> int:
    """Count the file paths and code identifiers in a text."""
    mentions = [m for m in prose.mentions(text) if len(prose.extension(m.path)) > 1]
    return len(mentions) + len(prose.code_names(text, mentions))


def _relative(path: str, project: Project) -> str:
    """Make a path relative but keep its letter case, which `Project.relative` drops on Windows."""
    name, spelled = project.relative(path) or "", path.replace("\\", "/")
    ending = spelled.rstrip("/")[-len(name) :]
    return (ending if ending.lower() == name.lower() else name) + "/" * spelled.endswith("/")


def _is_aside(text: str) -> bool:
    return len(text) < _ASIDE_CHARS and not references(text)


def _signs_off(last: Message, report: Message) -> bool:
    """Tell whether a later message only ends the conversation, as "Done, see above." does."""
    size, report_size = len(last.text), len(report.text)
    if size > _SIGN_OFF_CHARS or (last.is_sent and not report.is_sent):
        return False
    own, reported = references(last.text), references(report.text)
    if own > reported:
        return False
    if report.is_sent and not last.is_sent:
        return reported > own or report_size > size or size < 100
    if not own and size <= 12:
        return report_size > 2 * size
    return report_size >= max(4 * size, _ASIDE_CHARS) or (not own and reported > 1 and size < 60)
