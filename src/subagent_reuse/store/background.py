"""The server's full scans, which run on a thread."""

import threading
import time
from contextlib import closing

from ..config import Config
from ..errors import ReuseError
from .database import Database
from .scan import scan

_WAIT_SECONDS = 1.0  # calls wait for a scan only this long after it started


class BackgroundScan:
    """Runs a scan only when asked to, so that an idle server does no work."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._thread: threading.Thread | None = None
        self._started = 0.0
        self._is_due = True
        self._failure = ""

    def make_due(self) -> None:
        self._is_due = True

    def start(self, asked: float) -> None:
        """Start a scan, unless one is running or the last began within the cooldown."""
        is_old = self._started < asked - self._config.scan_interval
        if (self._is_due or is_old) and not self._is_running():
            self._is_due, self._started = False, time.monotonic()
            self._thread = threading.Thread(target=self._scan, daemon=True)
            self._thread.start()

    def catch_up(self) -> str:
        """Start a scan if one is due, and wait briefly for it.

        Return a warning if the index is still incomplete, or "" if it is up to date.
        """
        asked = time.monotonic()
        for _ in range(2):  # A scan that was already running may have missed something.
            self.start(asked)
            if self._thread:
                self._thread.join(max(self._started + _WAIT_SECONDS - time.monotonic(), 0))
        if self._is_running():
            return "A scan is still running, so the index is incomplete. Ask again shortly."
        return self._failure and f"The index is incomplete, as a scan failed: {self._failure}"

    def _is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _scan(self) -> None:
        self._failure = "see the server's log."
        with closing(Database(self._config.data_dir)) as database:
            try:
                database.attempt(lambda index: scan(self._config, index, in_parallel=False))
                self._failure = ""
            except ReuseError as error:
                self._failure, self._is_due = str(error), True
