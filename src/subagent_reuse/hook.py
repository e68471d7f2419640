"""The hook's process. Whatever goes wrong, it adds nothing to the call and exits with 0."""

import os
import sys
import time
from collections.abc import Callable, Mapping

# The client is told to wait two seconds.
_DEADLINE = 1.5
_SEARCH_SHARE = 0.6  # of that time, after which the project is searched no further


def run() -> None:
    """Work in a child process, which this one can end even in a regular expression or a parser."""
    started = time.monotonic()
    try:
        if sys.platform == "win32":
            _run_alone(started)
        else:
            reading, writing = os.pipe()
            if child := os.fork():
                os.close(writing)
                _print(_last_offer(child, reading, started + _DEADLINE))
            else:
                os.close(sys.stdout.fileno())
                with open(writing, "wb", buffering=0) as pipe:
                    _work(lambda reply: pipe.write(reply + b"\n"), started)
    finally:
        os._exit(0)


def answer(
    data: bytes,
    env: Mapping[str, str],
    offer: Callable[[bytes], object],
    deadline: float,
    client: str = "",
) -> None:
    """Offer the output for a hook's input, if there is any, and perhaps later a better one."""
    from .base import config
    from .clients.registry import hook_for

    if hook := hook_for(data, env, client):
        from .service.facade import Service

        settings = config.load(env, cwd=hook.call.caller.cwd or None)
        Service(settings, hurried=True).answer(hook, offer, deadline)


def _work(offer: Callable[[bytes], object], started: float) -> None:
    import gc

    gc.disable()  # It ends too soon for a collection to pay.
    try:
        client = sys.argv[3] if sys.argv[2:3] == ["--client"] else ""
        deadline = started + _DEADLINE * _SEARCH_SHARE
        answer(sys.stdin.buffer.read(), os.environ, offer, deadline, client)
    except Exception as error:  # noqa: BLE001 - The spawn must go ahead.
        print(f"subagent-reuse: no briefing: {error!a}", file=sys.stderr, flush=True)


def _last_offer(child: int, pipe: int, deadline: float) -> bytes:
    import select

    received = b""
    while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (more := os.read(pipe, 1 << 20)):
            break
        received += more
    else:
        os.kill(child, 9)
    return received.rpartition(b"\n")[0].rpartition(b"\n")[2]


def _run_alone(started: float) -> None:
    """Without fork: a thread keeps the deadline, and behind it a timer that needs no lock."""
    import faulthandler
    import threading

    offers = [b""]
    worker = threading.Thread(target=_work, args=(offers.append, started), daemon=True)
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(_DEADLINE + 0.2, file=nowhere, exit=True)
        worker.start()
        worker.join(_DEADLINE)
        _print(offers[-1])


def _print(reply: bytes) -> None:
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()
