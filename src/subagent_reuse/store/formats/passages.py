"""Turn the passages of formats 1 and 2 into today's sections.

Those formats stored each paragraph, list item and table row apart. Format 2 also gave each passage
*anchors*: hashes of the lines or files that it spoke of.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile

from msgspec import Struct, convert, structs

from ...model import (
    ADDED_KINDS,
    TASK_KINDS,
    Json,
    Kind,
    KnownFile,
    Section,
    Snapshot,
    Span,
    View,
    section_id,
)
from ...project import merkle, spelling
from ...project.project import key_of
from ...text import markdown
from ...text.redact import scrub, scrub_parts


class Anchor(Struct):
    shape: str
    path: str = ""
    digest: bytes = b""
    start: int = 0
    count: int = 0
    bearing: str = "subject"
    trimmed: bool = False


class Passage(Struct):
    kind: Kind
    moment: int
    text: str
    headings: tuple[str, ...] = ()
    id: str = ""
    section: int = 0  # Format 2 grouped a message's passages by this number.
    anchors: tuple[Anchor, ...] = ()
    files: tuple[str, ...] = ()  # that it names, in format 1


class File(Struct):
    """Both formats kept every view that an agent had had of a file."""

    path: str
    views: list[View]
    lines: int = 0
    chars: int = 0
    modified: bool = False
    in_context: bool = True
    declared: bool = False
    declared_modified: bool = False
    marks: list[bytes] = []

    def known(self) -> KnownFile:
        path, views, *rest = structs.astuple(self)
        return KnownFile(path, views[-1], *rest)


def sections(
    passages: Iterable[Passage], agent_id: str, files: Sequence[File], started: float | None
) -> Iterator[Section]:
    """`started` is when the agent began, or None if what it read was not recorded.

    A teammate's passages have no `agent_id`.
    """
    for (moment, kind), message in groupby(passages, _message_key):
        views = {f.path: v for f in files for v in f.views if v.moment <= moment}
        for _, found in groupby(redacted(list(message)), _section_key):
            group = list(found)
            if kind == "note":
                snapshot = merkle.snapshot(moment, _anchored(group, views))
            elif started is None:
                snapshot = merkle.snapshot(moment, _anchored(group, views))
                snapshot = structs.replace(snapshot, complete=False)
            else:
                snapshot = merkle.snapshot(int(started * 1000), views.items())
            identifier = _id_of(group[0], agent_id)
            # The journal and teammates' records know a section by its first passage's id.
            if len(group) > 1 and agent_id and kind not in ADDED_KINDS:
                identifier = section_id(identifier)
            yield _joined(group, identifier, snapshot)


def received(passages: Iterable[Passage]) -> Iterator[Section]:
    """Even a teammate's note cannot be checked: its record holds only some of its files' lines."""
    for section in sections(passages, "", [], None):
        yield structs.replace(section, snapshot=structs.replace(section.snapshot, complete=False))


def with_ids(passages: Iterable[Passage], agent_id: str) -> Iterator[tuple[str, Passage]]:
    """Yield each passage that was a finding, redacted, with the id that it had."""
    for (_, kind), message in groupby(passages, _message_key):
        if kind not in TASK_KINDS:
            yield from ((_id_of(one, agent_id), one) for one in redacted(list(message)))


def project_id(key: str) -> str:
    """A project could be filed under its bare repository, or under two spellings of its folder."""
    return key_of(spelling.on_disk(key))


def file(fields: Json, project: str) -> File:
    """Format 1 stored views and spans as arrays, and names in any Unicode form."""
    for at, view in enumerate(fields["views"]):
        if isinstance(view, list):
            named = dict(zip(("moment", "spans", "digest"), view, strict=False))
            spans = (zip(Span.__struct_fields__, s, strict=False) for s in named.get("spans", ()))
            fields["views"][at] = named | {"spans": list(map(dict, spans))}
    return convert(fields | {"path": spelling.composed(fields["path"], project)}, File)


def redacted(message: list[Passage]) -> list[Passage]:
    """Redact a message as a whole, since a table or a private part can span several passages."""
    parts: list[str] = []
    places: dict[tuple[str, ...], int] = {}  # of each heading in `parts`, by the trail to it
    own = []
    for passage in message:
        for trail in _trails(passage):
            if trail not in places:
                places[trail] = len(parts)
                parts.append(trail[-1])
        own.append(len(parts))
        parts.append(passage.text)
    parts = scrub_parts(parts)
    return [
        structs.replace(p, text=parts[at], headings=tuple(parts[places[t]] for t in _trails(p)))
        for p, at in zip(message, own, strict=True)
    ]


def label(line: str) -> str:
    """Redact the start of a text that was put on one line, a table's rows included."""
    if "| |" not in line:
        return scrub(line)
    rows = scrub(line.replace("| |", "|\n|") + " |")
    return scrub(rows.removesuffix(" |").replace("|\n|", "| |"))


def _trails(passage: Passage) -> list[tuple[str, ...]]:
    return [passage.headings[: depth + 1] for depth in range(len(passage.headings))]


def _message_key(passage: Passage) -> tuple[int, Kind]:
    return passage.moment, passage.kind


def _id_of(passage: Passage, agent_id: str) -> str:
    """Format 1 had no ids. This is the one that the upgrade to format 2 gave a passage."""
    return passage.id or section_id(agent_id, passage.moment, passage.headings, passage.text)


def _section_key(passage: Passage) -> object:
    """Return what the passages of one section have in common. A task is a single section."""
    if passage.kind in TASK_KINDS:
        return None
    return passage.section if passage.id else passage.headings or passage.text


def _shared_start(headings: list[tuple[str, ...]]) -> tuple[str, ...]:
    levels = takewhile(lambda level: len(set(level)) == 1, zip(*headings, strict=False))
    return tuple(level[0] for level in levels)


def _joined(group: list[Passage], identifier: str, snapshot: Snapshot) -> Section:
    """Labels and table headers counted as headings then. They go back into the text."""
    first = group[0]
    shared = _shared_start([passage.headings for passage in group])
    while shared and not markdown.is_heading(shared[-1]):
        shared = shared[:-1]
    text, shown = "", shared
    for passage in group:
        kept = len(_shared_start([shown, passage.headings]))
        for block in (*passage.headings[kept:], passage.text):
            is_listed = markdown.is_item(block) or (block.startswith("|") and "\n" not in block)
            text += ("\n" if is_listed else "\n\n") + block
        shown = passage.headings
    return Section(identifier, first.kind, first.moment, text.strip(), shared, snapshot)


def _anchored(group: list[Passage], views: Mapping[str, View]) -> list[tuple[str, View]]:
    """Return the files that passages rest on, as far as hashes of them are known."""
    moment = group[0].moment
    found = [(path, views.get(path, View(moment))) for p in group for path in p.files]
    for anchor in (anchor for passage in group for anchor in passage.anchors):
        if anchor.shape == "file":
            spans = (Span(1, None, anchor.trimmed),)
        elif anchor.shape == "lines" and anchor.start and anchor.bearing != "aside":
            spans = (Span(anchor.start, anchor.count, anchor.trimmed),)
        else:
            found += [(anchor.path, views[anchor.path])] if anchor.path in views else []
            continue
        found.append((anchor.path, View(moment, spans, anchor.digest)))
    declared = [(path, view) for path, view in views.items() if view.moment == moment]
    return list(dict.fromkeys([*found, *declared]))
