"""Decide what may leave the machine, and make records of it."""

import os
import re
from collections.abc import Iterator
from itertools import groupby

from msgspec import structs

from ..base import paths
from ..code.project import Project
from ..model.findings import Anchor, Finding
from ..model.runs import Run
from ..store import exchange
from ..store.exchange import (
    BadRecordError,
    Retraction,
    Shared,
    SharedAnchor,
    SharedFinding,
    SharedLink,
    SharedSection,
)
from ..store.runs import Store
from .cleaning import Cleaner, is_clean

# A compaction's summary repeats the task.
_KINDS = ("learning", "report", "summary", "note")
# A line's hash lets anyone test guesses at it.
_SECRET_FILE = re.compile(
    r"(?i)(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)(?:\.[^/]*|rc)?|\.netrc|\.npmrc|\.pgpass"
    r"|\.pypirc|id_(?:rsa|ecdsa|ed25519)|[^/]*\.(?:env|pem|key|tfvars)"
    r"|(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini))?)$"
)


class Outgoing:
    """One project's own records. Use it within one transaction."""

    def __init__(self, store: Store, project: Project) -> None:
        self.unfit = 0  # sections that the format cannot hold
        self._store = store
        home = paths.canonical(os.path.expanduser("~"))
        self._cleaner = Cleaner(project.checkouts, [home])
        self._corrections = store.findings.corrections(with_others=False)
        self._retracted = {made.finding_id for made in self._corrections}

    def everything(self) -> Iterator[Shared]:
        for run in (*self._store.everyone(), *self._store.everyone("notes")):
            yield from self.sections(run)
        yield from self.retractions()

    def sections(self, run: Run) -> Iterator[SharedSection]:
        found = self._store.findings.of_run(self._store.key(run.id))
        name = exchange.digest(run.id.encode())[:16]
        for (moment, _, kind), group in groupby(found, lambda f: (f.moment, f.section, f.kind)):
            shared = [self._shared(finding) for finding in group if self._travels(finding)]
            if not shared or kind not in _KINDS:
                continue
            record = SharedSection(exchange.VERSION, name, kind, moment, shared)
            try:
                exchange.decode(exchange.encode(record))
            except BadRecordError:
                self.unfit += 1
            else:
                yield record

    def retractions(self) -> Iterator[Retraction]:
        for made in self._corrections:
            gist, at = made.gist, made.at
            if run := self._store.run(self._store.findings.holder(made.finding_id)):
                finding = self._store.findings.resolve(made.finding_id)
                if run.role == "main" or finding.kind not in _KINDS:
                    continue
                # The others know its words as they left here, and its author's clock may be ahead.
                shared = self._shared(finding)
                gist = structs.replace(finding, text=shared.text, headings=shared.headings).gist
                at = max(at, (finding.moment + 2) / 1000) if run.role == "team" else at
            yield Retraction(exchange.VERSION, made.finding_id, gist, at)

    def _travels(self, finding: Finding) -> bool:
        is_secret = any(a.is_code and _SECRET_FILE.search(a.path) for a in finding.anchors)
        is_wanted = finding.kind == "note" or finding.is_anchored
        return is_wanted and not is_secret and finding.id not in self._retracted

    def _shared(self, finding: Finding) -> SharedFinding:
        parts = (*finding.headings, finding.text)
        kept = {at: made for at, one in enumerate(finding.anchors) if (made := _anchor(one))}
        # What a loose finding rests on is in its run's views, which stay here.
        doubtful = finding.doubtful or finding.loose or len(kept) < len(finding.anchors)
        places = {old: new for new, old in enumerate(kept)}
        links = tuple(
            SharedLink(link.part, link.start, link.end, places[link.anchor])
            for link in finding.links
            if link.anchor in places
            and exchange.LINE_NUMBER.fullmatch(parts[link.part][link.start : link.end])
        )
        return self._cleaner.clean(
            SharedFinding(
                finding.id, finding.text, finding.headings, (*kept.values(),), links, doubtful
            )
        )


def _anchor(anchor: Anchor) -> SharedAnchor | None:
    """Leave out its worktree, and its sketch: in a new clone, any twin passes for a rename."""
    fields = {name: getattr(anchor, name) for name in SharedAnchor.__struct_fields__}
    fields["path"], fields["digest"] = anchor.path.rstrip("/"), anchor.digest.hex()
    fields["known"] = tuple(pair for pair in anchor.known if _may_be_named(pair[0]))
    shared = SharedAnchor(**fields)
    return (
        shared if is_clean(anchor.path) and is_clean(anchor.name) and not shared.fault() else None
    )


def _may_be_named(path: str) -> bool:
    return exchange.is_inside(path) and is_clean(path) and not _SECRET_FILE.search(path)
