"""Convert the passages of formats 1 and 2 into sections of the current format.

Those formats stored each paragraph, list item and table row as a separate *passage*. Format 2 also
gave each passage *anchors*: hashes of the lines or files that it referred to.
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
    files: tuple[str, ...] = ()  # the files that the passage names, in format 1


class File(Struct):
    """A file record of format 1 or 2. Both kept all of an agent's views, not just the latest."""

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
    """Group passages into sections, and redact them.

    `started` is when the agent began, or None if its reads were not recorded. `agent_id` is empty
    for a teammate's passages.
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
    """Convert a teammate's passages into sections whose snapshots are marked incomplete.

    That includes notes: a note's record covers only some lines of its files, so it cannot be
    checked either.
    """
    for section in sections(passages, "", [], None):
        yield structs.replace(section, snapshot=structs.replace(section.snapshot, complete=False))


def with_ids(passages: Iterable[Passage], agent_id: str) -> Iterator[tuple[str, Passage]]:
    """Yield each passage that was a finding, redacted, with the id that it had."""
    for (_, kind), message in groupby(passages, _message_key):
        if kind not in TASK_KINDS:
            yield from ((_id_of(one, agent_id), one) for one in redacted(list(message)))


def project_id(key: str) -> str:
    """Return the current id of a project that an earlier version stored under `key`.

    Those versions could store a project under its bare repository, or under two spellings of its
    folder.
    """
    return key_of(spelling.on_disk(key))


def file(fields: Json, project: str) -> File:
    """Convert an old file record.

    Format 1 stored views and spans as arrays, and did not normalise Unicode in paths.
    """
    for at, view in enumerate(fields["views"]):
        if isinstance(view, list):
            named = dict(zip(("moment", "spans", "digest"), view, strict=False))
            spans = (zip(Span.__struct_fields__, s, strict=False) for s in named.get("spans", ()))
            fields["views"][at] = named | {"spans": list(map(dict, spans))}
    return convert(fields | {"path": spelling.composed(fields["path"], project)}, File)


def redacted(message: list[Passage]) -> list[Passage]:
    """Redact a message as a whole, since a table or a private part can span several passages."""
    parts: list[str] = []
    places: dict[tuple[str, ...], int] = {}  # each heading's index in `parts`, by its heading path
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
    """Redact a title or description: the start of a text, collapsed onto one line.

    Collapsed table rows are split into lines again, so that they can be redacted as a table.
    """
    if "| |" not in line:
        return scrub(line)
    rows = scrub(line.replace("| |", "|\n|") + " |")
    return scrub(rows.removesuffix(" |").replace("|\n|", "| |"))


def _trails(passage: Passage) -> list[tuple[str, ...]]:
    return [passage.headings[: depth + 1] for depth in range(len(passage.headings))]


def _message_key(passage: Passage) -> tuple[int, Kind]:
    return passage.moment, passage.kind


def _id_of(passage: Passage, agent_id: str) -> str:
    """Return a passage's id. Format 1 had none, so derive it as the upgrade to format 2 did."""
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
    """Join passages into one section.

    The old formats treated labels and table headers as headings. These go back into the text.
    """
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
    """Return the views of the files that passages depend on, with hashes where those are known."""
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
