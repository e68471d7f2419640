"""Keep a project's modules out of our processes, whatever PYTHONPATH says.

Only `python -I` is early enough to stop a `sitecustomize.py`, but it also hides what `pip --user`
installed. Such installations run this file, which adds the given folders back to `sys.path`:

    python -I launch.py FOLDER... -m MODULE [ARGUMENT...]

Until `sys.path` has been cleaned, this file may import only modules that Python loads at startup.
"""

import os
import site
import sys

ISOLATED = "-I"


def arguments(module: str) -> list[str]:
    """Return the arguments that make a new Python process run `module` from this installation."""
    folders = _hidden_by_isolation()
    return [ISOLATED, *([__file__, *folders] if folders else []), "-m", module]


def clean_path() -> None:
    """Remove the working directory and PYTHONPATH's folders from `sys.path`.

    This is the fallback for a process started without `-I`. The folders of the standard library, of
    site-packages and of this package stay.
    """
    standard = os.path.dirname(os.__file__)
    needed = {_home(), standard, site.USER_SITE, *site.getsitepackages()}
    needed |= {os.path.join(standard, "lib-dynload"), os.path.join(sys.base_prefix, "DLLs")}
    foreign = _from_environment() - needed
    sys.path[:] = [folder for folder in sys.path if folder and folder not in foreign]


def _home() -> str:
    return os.path.dirname(os.path.dirname(__file__))


def _from_environment() -> set[str]:
    """Return the working directory and the folders in PYTHONPATH, unless running under `-I`."""
    if sys.flags.isolated:
        return set()
    folders = ["", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    try:
        return set(map(os.path.abspath, folders))
    except OSError:  # The working directory is gone, so relative paths cannot be resolved.
        return {os.path.normpath(folder) for folder in folders}


def _hidden_by_isolation() -> list[str]:
    if sys.orig_argv[1:3] == [ISOLATED, __file__]:
        return sys.orig_argv[3 : sys.orig_argv.index("-m")]
    usual = site.getsitepackages()
    hidden = _from_environment().intersection([_home()]).difference(usual)
    if site.ENABLE_USER_SITE and site.USER_SITE:
        hidden.add(site.USER_SITE)
    folders = [folder for folder in sys.path if folder in hidden or folder in usual]
    while folders and folders[-1] not in hidden:  # Keep earlier folders, to preserve order.
        folders.pop()
    return list(dict.fromkeys(folders))


def _run() -> None:
    import runpy

    end = sys.argv.index("-m")
    usual = site.getsitepackages()
    first = next((at for at, folder in enumerate(sys.path) if folder in usual), len(sys.path))
    later, sys.path[first:] = sys.path[first:], []
    for folder in sys.argv[1:end]:
        site.addsitedir(folder)  # This also reads an editable installation's .pth file.
    sys.path += [folder for folder in later if folder not in sys.path]
    del sys.argv[: end + 1]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _run()
