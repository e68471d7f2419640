"""A finding is a passage of someone's words, with anchors in the code that it rests on."""

from hashlib import sha256
from typing import Literal

from msgspec import Struct

Kind = Literal["task", "learning", "report", "summary", "compaction", "note", "registration"]
Verdict = Literal["current", "stale", "unverified"]

ASKED_KINDS = ("task", "registration")  # These claim nothing, so they have no anchors.
ADDED_KINDS = ("note", "registration")  # by people; the rest come from transcripts

Shape = Literal[
    "lines",  # these lines are still in the file, wherever
    "file",  # the whole file is as it was
    "unseen",  # the file was named but not seen, so nothing can be vouched for
    "maybe",  # the same, if the word is a file at all
    "absent",  # there is still no such file
    "last",  # no later file stands beside this one
    "name",  # `name` occurs nowhere new
    "definition",  # no later file beside this one defines `name` again
]

Bearing = Literal[
    "subject",  # the finding speaks of it
    "used",  # by the code that the finding speaks of
    "aside",  # only a heading speaks of it, so it decides nothing
]


class Anchor(Struct, frozen=True):
    """One condition on the code. It holds hashes, never the code's text."""

    shape: Shape
    path: str = ""
    digest: bytes = b""
    start: int = 0  # 0 if the lines were shown without numbers
    count: int = 0
    bearing: Bearing = "subject"
    trimmed: bool = False  # seen through the shell or a search, which drop white space at the end
    worktree: str = ""  # that the finding names

    # To find lines again.
    key: tuple[int, ...] = ()  # a telling line's place among them, and its checksum
    scope: tuple[int, ...] = ()  # checksums of the names of the definitions around them
    closed: tuple[bool, ...] = ()  # a definition must not have grown: above, below
    sketch: tuple[int, ...] = ()  # checksums by which the file is known under a new name

    # Where a name was seen: the lines' checksums, by file. With `path`, the files that sort before
    # that one in its folder do not count. For lines, `known` holds `code.bindings.Bindings`.
    name: str = ""
    known: tuple[tuple[str, tuple[int, ...]], ...] = ()

    @property
    def is_code(self) -> bool:
        return self.shape in ("lines", "file")

    @property
    def is_subject(self) -> bool:
        return self.bearing == "subject" and self.shape != "maybe"


class Link(Struct, frozen=True):
    """A path or a line number in a finding's words, which follows an anchor when that moves."""

    part: int  # which of the headings, or after them the text
    start: int
    end: int
    anchor: int


class Finding(Struct, frozen=True):
    kind: Kind
    moment: int
    text: str
    headings: tuple[str, ...] = ()
    section: int = 0  # counted within what was said at that moment
    anchors: tuple[Anchor, ...] = ()
    links: tuple[Link, ...] = ()
    loose: bool = False  # it may rest on any file that its run had seen
    doubtful: bool = False  # it claims something that cannot be checked
    id: str = ""

    @property
    def is_anchored(self) -> bool:
        return any(anchor.is_subject and anchor.shape != "unseen" for anchor in self.anchors)

    @property
    def paths(self) -> list[str]:
        """Return the files that it speaks of."""
        subjects = (a.path for a in self.anchors if a.is_subject and a.shape != "absent")
        return list(dict.fromkeys(filter(None, subjects)))

    @property
    def gist(self) -> str:
        """Identify its words, whoever says them."""
        words = " ".join(" ".join((*self.headings[-1:], self.text)).split())
        return sha256(words.encode()).hexdigest()[:16]


class Section(Struct):
    """The findings under one heading or numbered item: what gets delivered."""

    key: int
    run_id: str
    findings: list[Finding]


class Correction(Struct, frozen=True):
    """Someone has withdrawn a finding, and with it the same words wherever they stood by then."""

    finding_id: str
    gist: str
    at: float
    replaced_by: str = ""


def finding_id(*parts: object) -> str:
    """Return an id that depends only on `parts`, and so survives a rescan."""
    return "f" + sha256("\0".join(map(str, parts)).encode()).hexdigest()[:11]
