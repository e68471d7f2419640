"""Kill a real process at one step after another of opening a data folder."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys

from subagent_reuse.store.database import Database
from subagent_reuse.store.formats import rebuild  # noqa: F401  Each child would import it anew.


def kill_at_each_step(world):
    """Yield after each kill that leaves a new state. The folder is first put back as it was."""
    saved, states = {path: path.read_bytes() for path in world.data.iterdir()}, set()
    for step in itertools.count(1):
        for path in set(world.data.iterdir()) - set(saved):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path, data in saved.items():
            path.write_bytes(data)  # into the same file, since the index knows the journal's inode
        child = multiprocessing.get_context("fork").Process(target=_open, args=(world.data, step))
        child.start()
        child.join()
        if child.exitcode == 0:
            assert len(states) > 8
            return
        assert child.exitcode == -signal.SIGKILL
        state = tuple(sorted(path.stat().st_size for path in world.data.rglob("*")))
        if (state, version := _index_header(world)) not in states:
            states.add((state, version))
            yield


def _index_header(world):
    """It counts the index's changes."""
    return (world.data / "index.db").read_bytes()[:100]


def _open(folder, fatal):
    steps = itertools.count(1)
    on_files = (os.replace, os.unlink, os.fsync, os.chmod, os.mkdir)

    def watch(frame, event, function):
        """A step is the moment before or after anything that can make a change last."""
        if event not in ("c_call", "c_return"):
            return
        is_step = function in on_files
        if isinstance(connection := getattr(function, "__self__", None), sqlite3.Connection):
            is_step = function.__name__ in ("backup", "__exit__", "close")
            if function.__name__ == "execute":
                is_query = str(frame.f_locals.get("query")).startswith("SELECT")
                is_step = not (connection.in_transaction or is_query)
        if is_step and next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    Database(str(folder)).attempt(lambda _: None)
