"""What one call works with."""

import time
from collections.abc import Iterable

from msgspec import Struct

from ..base.text import clip
from ..code import targets
from ..code.disk import Disk
from ..code.project import Project
from ..model import Caller
from ..retrieve.roster import Roster
from ..store.journal import Journal
from ..store.runs import Store
from .tools import Json


class Scope(Struct):
    project: Project
    store: Store
    journal: Journal
    roster: Roster
    disk: Disk  # the caller's checkout
    caller: Caller
    now: float
    remarks: Json = {}  # added to the result

    def resolve(self, spellings: Iterable[str]) -> targets.Targets:
        found = targets.listed(spellings, self.project, self.disk)
        if found.outside:
            names = [clip(path, 120) for path in found.outside]
            self.remarks |= cut("outside_project", names, 3)
        return found

    def spelled(self, paths: Iterable[str]) -> list[str]:
        return [self.disk.spelling(path) for path in paths]


def cut(name: str, items: list[str], most: int) -> Json:
    """Return a result's list, with the number left out beside it if any are."""
    left_out = {f"{name}_omitted": len(items) - most} if len(items) > most else {}
    return {name: items[:most], **left_out}


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
