"""The hook's entry point. On any error it gives no briefing, and still exits with status 0."""

import gc
import os
import sys
import time
from collections.abc import Mapping

# The hook's time budget. Hook entries installed by version 0.1 have a two-second timeout.
_SECONDS = 1.4


def run() -> None:
    ends = time.monotonic() + _SECONDS
    gc.disable()  # The process is too short-lived to gain from garbage collection.
    try:
        _import_msgspec()
        client = sys.argv[3] if sys.argv[2:3] == ["--client"] else "claude"
        sys.stdout.buffer.write(answer(sys.stdin.buffer.read(), os.environ, ends, client))
        sys.stdout.flush()
    except Exception as error:  # noqa: BLE001 - The spawn must go ahead.
        print(f"subagent-reuse: no briefing: {error!a}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _import_msgspec() -> None:
    """Keep msgspec from loading `typing_extensions`, which is optional and slow to import."""
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    import msgspec  # noqa: F401

    del sys.modules["typing_extensions"]


def answer(data: bytes, env: Mapping[str, str], ends: float, client: str = "claude") -> bytes:
    """Return the output for a hook's input. `ends` is the deadline, on the monotonic clock."""
    from . import config
    from .briefing.answer import Answer
    from .transcripts import hooks

    hook = hooks.parse(client, data, env)
    if hook is None:
        return b""
    return Answer(config.load(env, cwd=hook.event.cwd or None), hook, ends).output()
