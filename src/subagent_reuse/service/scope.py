"""What one call works with."""

import time
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from ..base.config import Config
from ..base.paths import file_type
from ..base.text import clip
from ..clients.contract import Client
from ..code import targets
from ..code.checkout import Checkout
from ..code.project import Project
from ..model.runs import Caller
from ..retrieve.library import Library
from ..retrieve.roster import Roster
from ..store.index import Index
from ..store.runs import Store
from .tools import Json

_MOST_FORMER_NAMES = 50


class Scope(Struct):
    config: Config
    clients: Mapping[str, Client]
    project: Project
    index: Index
    store: Store
    disk: Checkout  # the one that the reader will work in
    library: Library
    caller: Caller
    now: float
    roster: Roster = field(default_factory=lambda: Roster([], lambda _: {}))
    remarks: Json = {}  # added to the result

    def look_at(self, checkout: str) -> None:
        if checkout != self.disk.root:
            self.disk = self.disk.at(checkout)
        self.library = Library(self.store, self.disk, self.roster, with_main=self.config.learn_main)

    def follow(self, spellings: Iterable[str]) -> None:
        """Judge by the worktree that these paths are in, if they name one."""
        if checkout := self.project.checkout_named(spellings):
            self.look_at(checkout)

    def resolve(self, spellings: Iterable[str]) -> targets.Targets:
        found = targets.listed(spellings, self.project, self.disk)
        if found.outside:
            names = [clip(path, 120) for path in found.outside]
            self.remarks |= cut("outside_project", names, 3)
        return found

    def spelled(self, paths: Iterable[str]) -> list[str]:
        return [self.disk.spelling(path) for path in paths]

    def former_names(self, path: str) -> list[str]:
        """Return the files that findings speak of which are gone, and may have become this one."""
        alike = (p for p in self.store.findings.paths() if file_type(p) == file_type(path))
        return [other for other in alike if not self.disk.exists(other)][:_MOST_FORMER_NAMES]

    def without_root(self, text: str) -> str:
        """The folders above a project say nothing about a task."""
        return text.replace(f"{self.disk.root}/", "").replace(self.disk.root, "")


def cut(name: str, items: list[str], most: int) -> Json:
    """Return a result's list, with the number left out beside it if any are."""
    left_out = {f"{name}_omitted": len(items) - most} if len(items) > most else {}
    return {name: items[:most], **left_out}


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
