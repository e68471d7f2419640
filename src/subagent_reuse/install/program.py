"""The command that clients run to start subagent-reuse, which must outlive any package cache."""

import importlib.util
import os
import shutil
import sqlite3
import sys
import sysconfig
import venv
from pathlib import Path

from .. import launch
from ..errors import ReuseError
from ..store import schema

MODULE = "subagent_reuse"


def require_fts5() -> None:
    if not schema.has_fts5():
        raise ReuseError(
            f"The SQLite {sqlite3.sqlite_version} of {sys.executable} was built without FTS5, "
            "which the index needs. Install subagent-reuse with a Python whose SQLite has it."
        )


def is_throwaway() -> bool:
    """Tell whether this runs from the cache of `uvx` or `pipx run`."""
    prefix = Path(sys.prefix)
    in_pipx = "pipx" in prefix.parts and {".cache", "Caches", "Cache"} & set(prefix.parts)
    in_uv = any(part.startswith(("archive-v", "environments-v")) for part in prefix.parts)
    return bool(
        in_pipx or in_uv or any((above / "CACHEDIR.TAG").exists() for above in prefix.parents)
    )


def copy_folder(data_dir: str) -> str:
    return os.path.join(data_dir, "app")


def command(data_dir: str) -> list[str]:
    if not is_throwaway():
        return [sys.executable, *launch.arguments(MODULE)]
    python = "Scripts/python.exe" if os.name == "nt" else "bin/python"
    return [os.path.join(copy_folder(data_dir), python), launch.ISOLATED, "-m", MODULE]


def copy_out_of_cache(data_dir: str) -> None:
    """Make a virtual environment with a copy of the running one's packages."""
    folder = copy_folder(data_dir)
    staging = f"{folder}.new"
    specs = filter(None, map(importlib.util.find_spec, ("mcp", MODULE)))
    sources = dict.fromkeys(Path(spec.origin or "").parent.parent for spec in specs)
    try:
        venv.create(staging, clear=True, symlinks=os.name != "nt")
        packages = sysconfig.get_path("purelib", "venv", {"base": staging})
        for source in sources:
            shutil.copytree(source, packages, dirs_exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        os.rename(staging, folder)
    except OSError as error:
        shutil.rmtree(staging, ignore_errors=True)
        raise ReuseError(f"The program could not be copied to {folder}: {error}") from error
