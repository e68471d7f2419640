"""Find a program without looking in the project."""

import os


def absolute(path: str) -> str:
    """Drop the entries of a PATH that lead into the working directory, such as `.`."""
    return os.pathsep.join(filter(os.path.isabs, path.split(os.pathsep)))


def find(name: str, path: str) -> str | None:
    # On Windows, shutil.which tries the working directory first.
    endings = [""]
    if os.name == "nt":
        known = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(os.pathsep)
        endings = [""] if name.lower().endswith(tuple(filter(None, known))) else known
    folders = [""] if os.path.dirname(name) else absolute(path).split(os.pathsep)
    candidates = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next(
        (c for c in candidates if os.path.isabs(c) and os.path.isfile(c) and os.access(c, os.X_OK)),
        None,
    )
