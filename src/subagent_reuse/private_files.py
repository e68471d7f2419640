"""Files and folders that only their owner may read, and a lock between processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def make_folder(path: str) -> None:
    os.makedirs(path, 0o700, exist_ok=True)


def create(path: str) -> None:
    """Create an empty file unless it exists. An existing one is not even opened, because closing
    it would drop this process's SQLite locks."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def replace(path: str, data: bytes, mode: int = 0o600) -> None:
    """Replace a file's content atomically."""
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(temporary, "wb", opener=opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(temporary, mode)
        if sys.platform != "win32":
            with suppress(OSError):  # Under sudo, the file must not become root's.
                before = os.stat(path)
                os.chown(temporary, before.st_uid, before.st_gid)
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


@contextmanager
def locked(path: str, timeout: float) -> Iterator[None]:
    """Hold an inter-process lock, or raise TimeoutError. It is released if the process dies."""
    from filelock import FileLock  # Slow to import, and the hook needs no lock.

    with FileLock(path, timeout=timeout, mode=0o600):
        yield
