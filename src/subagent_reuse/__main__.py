"""The entry point. The hook and the server skip the command line's imports, to start fast."""

import gc
import os
import sys


def main() -> None:
    if not sys.flags.isolated:
        from .launch import clean_path

        clean_path()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from .hook import run

        run()
    at_terminal = sys.stdin is None or sys.stdin.isatty()
    if not (arguments or at_terminal or "_SUBAGENT_REUSE_COMPLETE" in os.environ):
        _serve()
    from .cli.main import run as run_command

    try:
        run_command(arguments)
    finally:
        gc.freeze()  # Skips garbage collection at exit, which is slow after a scan.


def _serve() -> None:
    from . import config
    from .errors import InputError

    try:
        settings = config.load()
    except InputError as error:
        print(f"subagent-reuse: {error}", file=sys.stderr)
        sys.exit(2)
    import signal

    from .server import serve

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Clients stop a server with SIGINT.
    serve(settings)


if __name__ == "__main__":
    main()
