import _sqlite3
import ctypes
import json
import subprocess
import sys

import pytest

# The real library, told to drop its virtual tables from every new connection.
WITHOUT_FTS5 = """
import _sqlite3, ctypes
from subagent_reuse.__main__ import main
library = ctypes.CDLL(_sqlite3.__file__)
kind = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)
drop = kind(lambda connection, *_: library.sqlite3_drop_modules(ctypes.c_void_p(connection), None))
library.sqlite3_auto_extension(drop)
main()
"""


def test_without_fts5_setup_refuses_and_doctor_names_the_cause(world, claude):
    path = getattr(_sqlite3, "__file__", None)
    if not (path and hasattr(ctypes.CDLL(path), "sqlite3_drop_modules")):
        pytest.skip("this Python does not expose its SQLite")

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_FTS5, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 1
        return done

    before = set(world.folder.rglob("*"))
    assert "built without FTS5" in run("setup").stderr
    assert set(world.folder.rglob("*")) == before
    [check] = [
        c for c in json.loads(run("doctor", "--json").stdout)["checks"] if c["part"] == "sqlite"
    ]
    assert (check["status"], "built without FTS5" in check["detail"]) == ("problem", True)
    assert "built without FTS5" in run("scan").stderr
    world.agent("a1", report="A zebra.")
    assert world.ids() == ["a1"]
    assert "built without FTS5" in run("recall", "zebra").stderr
    assert not list(world.data.glob("index.damaged-*"))
