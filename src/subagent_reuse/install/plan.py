"""Changes to several files, all of which are checked before any is made."""

import os
from contextlib import suppress

from ..errors import ReuseError
from .receipt import Before, Receipts
from .text_file import TextFile


class Plan:
    def __init__(self, data_dir: str) -> None:
        self.changes: list[str] = []
        self._receipts = Receipts(data_dir)
        self._files: dict[TextFile, str] = {}  # what to delete, or "" to save it

    def before(self, file: TextFile) -> Before:
        return self._receipts.before.setdefault(file.path, Before())

    def take_note(self, file: TextFile, containers: list[str]) -> None:
        """Remember how a file was while it had nothing of ours."""
        missing = [_target(file)]
        while not os.path.lexists(missing[-1]):
            missing.append(os.path.dirname(missing[-1]))
        self._receipts.before[file.path] = Before([], containers, missing[:-1], file.blank_text)

    def change(self, file: TextFile, what: str, *, delete: bool = False) -> None:
        file.check_writable()
        self.changes.append(what)
        self._files[file] = file.path * delete

    def restore(self, file: TextFile, *, is_empty: bool) -> None:
        """If nothing is left in a changed file, make it blank or missing again, as it was."""
        before = self.before(file)
        if is_empty and file in self._files:
            self._files[file] = _target(file) * (_target(file) in before.missing)
            file.text = file.text if before.blank_text is None else before.blank_text

    def save_receipts(self) -> None:
        self._receipts.save()

    def carry_out(self) -> None:
        for file, unwanted in self._files.items():
            if unwanted:
                _delete(unwanted)
            else:
                file.save()
        made = {p for file, gone in self._files.items() if gone for p in self.before(file).missing}
        for folder in sorted(made, key=len, reverse=True):
            with suppress(OSError):  # It has gained other content.
                os.rmdir(folder)


def _target(file: TextFile) -> str:
    """A link is the user's, even if what it points to is ours."""
    return os.path.realpath(file.path) if os.path.islink(file.path) else file.path


def _delete(path: str) -> None:
    try:
        os.unlink(path)
    except OSError as error:
        raise ReuseError(f"{path} cannot be removed ({error.strerror}).") from error
