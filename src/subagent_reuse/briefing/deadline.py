"""Run a function with a deadline that holds even if it is stuck in a regex or on a lock."""

import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from msgspec import DecodeError, msgpack

T = TypeVar("T")


def run(work: Callable[[], T], result_type: type[T], deadline: float) -> T:
    """Return the result of `work`, or an empty `result_type()` if it fails or is too slow."""
    if sys.platform == "win32":
        return _on_thread(work, result_type, deadline)
    import select

    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # The client waits for stdout to close.
            with open(writing, "wb") as pipe:
                pipe.write(msgpack.encode(_or_empty(work, result_type)))
        finally:
            os._exit(0)
    os.close(writing)
    received = b""
    with open(reading, "rb", buffering=0) as pipe:
        while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (more := pipe.read(1 << 20)):
                os.waitpid(child, 0)
                break
            received += more
        else:
            os.kill(child, 9)
    try:
        return msgpack.decode(received, type=result_type)
    except DecodeError:
        return result_type()


def _on_thread(work: Callable[[], T], result_type: type[T], deadline: float) -> T:
    """Windows cannot fork. The thread is left running, and ends with the process."""
    import threading

    results = [result_type()]
    thread = threading.Thread(
        target=lambda: results.append(_or_empty(work, result_type)), daemon=True
    )
    thread.start()
    thread.join(max(deadline - time.monotonic(), 0))
    return results[-1]


def _or_empty(work: Callable[[], T], result_type: type[T]) -> T:
    try:
        return work()
    except Exception as error:  # noqa: BLE001 - The agent must still get its advice.
        print(f"subagent-reuse: no findings: {error!a}", file=sys.stderr, flush=True)
        return result_type()
