"""Compare line checksums to judge whether the files that an agent saw belong to this repository."""

from collections.abc import Sequence
from contextlib import suppress

from ..model import KnownFile
from . import git, hashing
from .checkout import Checkout

_MAX_FILES = 50  # the most files whose git history is searched
_MAX_COMMITS = 200


def is_foreign(files: Sequence[KnownFile], checkout: Checkout) -> bool:
    """Tell whether files clearly belong to another repository. A few may match by chance."""
    return bool(files) and not has_held(files, checkout, more_than=1 / 5)


def has_held(files: Sequence[KnownFile], checkout: Checkout, *, more_than: float) -> bool:
    """Tell whether over `more_than` (a fraction) of the files match the checkout or git history."""
    spare = len(files) * (1 - more_than)
    others = [file for file in files if not _is_there(file, checkout)]
    if len(others) < spare:
        return True
    committed = _committed_lines([file.path for file in others[:_MAX_FILES]], checkout)
    return sum(not _is_mostly_in(file, committed) for file in others) < spare


def _is_there(file: KnownFile, checkout: Checkout) -> bool:
    if checkout.status(file.path, file.view) in ("fresh", "unverified"):
        return True
    return _is_mostly_in(file, set(hashing.checksums(checkout.lines(file.path) or ())))


def _is_mostly_in(file: KnownFile, lines: set[int]) -> bool:
    """Tell whether over half of the lines seen of a file are among the checksums in `lines`.

    Empty lines, whose checksum is 0, are ignored.
    """
    seen = {line for packed in file.checksums for line in hashing.unpack(packed)} - {0}
    return 2 * len(seen & lines) > len(seen)


def _committed_lines(paths: list[str], checkout: Checkout) -> set[int]:
    """Return the checksums of the lines in the latest commits' patches to these files."""
    log = ("log", "--all", f"-{_MAX_COMMITS}", "--patch", "--format=", "--no-color")
    plain = ("--no-ext-diff", "--no-textconv", "--no-show-signature")  # These would run programs.
    patches = ""
    if paths and checkout.is_folder(""):
        with suppress(git.GitError):
            patches = git.run(checkout.root, "--literal-pathspecs", *log, *plain, "--", *paths)
    lines = hashing.lines_of(patches.encode(errors="replace").decode())
    return set(hashing.checksums(line[1:] for line in lines))
