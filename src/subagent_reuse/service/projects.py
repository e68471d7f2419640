"""Keep the index's idea of a project in step with its folders."""

import os
from contextlib import suppress

from ..base import spelling
from ..code.disk import Disk
from ..code.project import Project
from ..store.index import Index
from ..store.journal import Move
from ..store.runs import Store

_MOST_MARKS = 12
_MOST_TRIED = 40  # of a project's files


def learn_checkouts(store: Store, project: Project) -> None:
    """Exchange worktrees with the index, which remembers those that git has dropped."""
    remembered = store.ledger.checkouts()
    project.add_checkouts([*remembered, *project.worktrees()])
    if new := set(project.checkouts) - set(remembered):
        with store.transaction(write=True):
            store.ledger.put_checkouts(new)


def follow_rename(index: Index, project: Project) -> None:
    """Take over what is known of this folder under a former name or another spelling."""
    marks, known = _marks(project.key), index.marks()
    for key in known if marks else ():
        is_alike = key != project.key and spelling.folded(key) == spelling.folded(project.key)
        if is_alike and spelling.on_disk(key) == project.key:
            index.journal.move(Move(project.key, key))
    if not marks or known.get(project.key) == marks:
        return
    is_new = not known.get(project.key)
    for key, old in known.items() if is_new else ():
        if (
            key != project.key
            and project.is_gone(key)
            and _is_same(index, key, old, project, marks)
        ):
            index.journal.move(Move(project.key, key))
    index.store(project.key)
    index.put_marks(project.key, marks)


def _marks(folder: str) -> list[str]:
    """Return the folder's inode, then a few entries' with their times. A rename keeps all."""
    with suppress(OSError, ValueError):
        names = [".git/description", ".git/hooks", *sorted(os.listdir(folder))[:_MOST_MARKS]]
        marks = [str(os.stat(folder).st_ino)]
        for name in names:
            with suppress(OSError):
                stat = os.lstat(os.path.join(folder, name))
                marks.append(f"{stat.st_ino}:{stat.st_mtime_ns}")
        return marks
    return []


def _is_same(index: Index, key: str, old: list[str], project: Project, marks: list[str]) -> bool:
    if set(old[1:]).intersection(marks[1:]):
        return True
    store = index.store(key)
    if old and old[0] != marks[0]:
        return False
    # An inode's number is soon given out again, so the files must agree too.
    runs = sorted(store.everyone(), key=lambda run: -run.last_active)[:10]
    files = [file for run in runs for file in store.files(run.id).values()][:_MOST_TRIED]
    disk = Disk(project.root)
    fresh = {file.path for file in files if disk.status(file.path, file.view) == "fresh"}
    known = len({file.path for file in files})
    return 2 * len(fresh) > known if old else len(fresh) >= max(0.8 * known, 5)
