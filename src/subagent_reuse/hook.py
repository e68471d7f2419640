"""The PreToolUse hook's process. Whatever goes wrong, it prints nothing and exits with 0."""

import os
import sys
import threading
from typing import NoReturn

# Claude Code is told to wait two seconds.
_DEADLINE = 1.5


def run() -> NoReturn:
    watchdog = threading.Timer(_DEADLINE, os._exit, [0])
    watchdog.start()
    try:
        from .service.briefings import answer_hook

        reply = answer_hook(sys.stdin.buffer.read())
        watchdog.cancel()
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()
    except Exception as error:  # noqa: BLE001 - The spawn must go ahead.
        print(f"subagent-reuse: no briefing: {error!a}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)
