"""What a settings file had before setup, so that uninstall takes out no more than setup put in."""

import os
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from .. import private_files
from ..errors import ReuseError
from .settings import CONTAINERS, Settings


class Before(Struct):
    """The defaults suit a file of which nothing is known."""

    rules: list[str] = []
    containers: list[str] = []
    missing: list[str] = []  # files and folders
    blank_text: str | None = None

    @classmethod
    def of(cls, settings: Settings, others: list[str]) -> "Before":
        if settings.hooks():  # Set up earlier, and the receipt is lost.
            return cls()
        paths = [settings.path, *others, os.path.dirname(settings.path)]
        return cls(
            settings.rules(),
            [".".join(place) for place in CONTAINERS if settings.get(*place) is not None],
            [path for path in paths if not os.path.lexists(path)],
            settings.blank_text,
        )


class Receipts:
    """By the path of the settings file."""

    def __init__(self, data_dir: str) -> None:
        self._path = os.path.join(data_dir, "setup.json")
        self.before: dict[str, Before] = {}
        with suppress(OSError, DecodeError, UnicodeDecodeError), open(self._path, "rb") as file:
            self.before = json.decode(file.read(), type=dict[str, Before])

    def save(self) -> None:
        folder = os.path.dirname(self._path)
        try:
            private_files.make_folder(folder)
            private_files.replace(self._path, json.encode(self.before))
        except OSError as error:
            raise ReuseError(
                f"The data folder {folder} cannot be written ({error.strerror}). "
                "Fix that, or point SUBAGENT_DATA_DIR at another folder."
            ) from error
