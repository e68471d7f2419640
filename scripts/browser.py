"""A headless Chromium for local pages, with a profile and a home that are thrown away."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

CHROMIUM = shutil.which("chromium")

_FLAGS = [
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Its sandbox does not start for root.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        sync_playwright() as driver,
    ):
        env = {"HOME": home, "PATH": os.defpath}
        with driver.chromium.launch(
            executable_path=CHROMIUM, args=_FLAGS, chromium_sandbox=not is_root, env=env
        ) as browser:
            yield browser
