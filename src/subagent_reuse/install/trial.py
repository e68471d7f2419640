"""Start a registered command the way the client does, and see what it answers."""

import json
import os
import queue
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

from msgspec import Struct

from .. import __version__, launch
from ..model import Json
from ..text.display import one_line
from . import search_path

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_PATIENCE_MS = 30_000  # the client's, unless MCP_TIMEOUT is set
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "subagent-reuse doctor", "version": __version__},
}


class TrialError(Exception):
    """Its text says why a command is of no use."""


class Command(Struct):
    words: list[str]
    env: dict[str, str]
    folder: str

    @classmethod
    def of_server(cls, entry: Json, env: Mapping[str, str], folder: str) -> "Command":
        def expand(text: object) -> str:
            return _VARIABLE.sub(lambda m: env.get(m[1], m[0] if m[2] is None else m[2]), str(text))

        given = entry.get("args")
        words = [entry.get("command"), *(given if isinstance(given, list) else ())]
        own = {name: expand(value) for name, value in variables(entry.get("env")).items()}
        return cls(list(map(expand, words)), {**env, **own}, folder)

    @property
    def is_isolated(self) -> bool:
        return self.words[1:2] == [launch.ISOLATED]

    @property
    def is_in_project(self) -> bool:
        """Tell whether the project decides which program this is, as with `./serve`."""
        return any(os.path.dirname(name) and not os.path.isabs(name) for name in self.words[:1])

    def find(self) -> str:
        name = self.words[0] if self.words else ""
        if self.is_in_project:
            name = os.path.join(self.folder, name)
        if found := search_path.find(name, self.env.get("PATH", os.defpath)):
            return found
        raise TrialError("there is no such program")

    def finish(self) -> None:
        with tempfile.TemporaryFile() as errors:
            process = self._start(errors)
            if _stop(process, self._patience()):
                raise TrialError(_last_words(errors) or "it failed")

    def tools(self) -> list[str]:
        with self.talk(_HELLO, "notifications/initialized") as server:
            return [str(tool["name"]) for tool in server.ask("tools/list", {})["tools"]]

    @contextmanager
    def talk(self, hello: Json, ready: str) -> Iterator["_Conversation"]:
        """Shake hands with a JSON-RPC server, which is stopped afterwards."""
        deadline = time.monotonic() + self._patience()
        with tempfile.TemporaryFile() as errors:
            process = self._start(errors)
            server = _Conversation(process, deadline)
            try:
                server.ask("initialize", hello)
                server.tell({"method": ready})
                yield server
            except queue.Empty:
                raise TrialError(f"it did not answer in {self._patience():g} s") from None
            except (EOFError, OSError):
                raise TrialError(_last_words(errors) or "it ended without an answer") from None
            except (LookupError, TypeError):
                raise TrialError("its answer is not an MCP server's") from None
            finally:
                _stop(process, 2)

    def _patience(self) -> float:
        given = self.env.get("MCP_TIMEOUT", "")
        return (int(given) if re.fullmatch(r"[1-9][0-9]{0,8}", given) else _PATIENCE_MS) / 1000

    def _start(self, errors: IO[bytes]) -> "subprocess.Popen[bytes]":
        env = self.env | {"PATH": search_path.absolute(self.env.get("PATH", os.defpath))}
        if not self.is_isolated:  # As it stands, it could run the project's modules.
            env["PYTHONSAFEPATH"] = "1"
            env.pop("PYTHONPATH", None)
            for name in ("PYTHONHOME", "PYTHONUSERBASE"):
                if not os.path.isabs(env.get(name, "")):
                    env.pop(name, None)
        try:
            return subprocess.Popen(
                [self.find(), *self.words[1:]],
                bufsize=0,
                cwd=self.folder if os.path.isdir(self.folder) else None,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except (OSError, ValueError) as error:
            raise TrialError(str(error)) from error


def variables(env: object) -> dict[str, str]:
    """Read the `env` of a settings file or of a server's entry."""
    return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


class _Conversation:
    def __init__(self, process: "subprocess.Popen[bytes]", deadline: float) -> None:
        self._process = process
        self._deadline = deadline
        self._lines: queue.Queue[bytes] = queue.Queue(maxsize=100)
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, message: Json) -> None:
        if self._process.stdin:
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(self, method: str, params: Json) -> Any:
        self.tell({"id": method, "method": method, "params": params})
        while (left := self._deadline - time.monotonic()) > 0:
            if not (line := self._lines.get(timeout=left)):
                raise EOFError
            with suppress(ValueError):  # The client passes over other output too.
                reply = json.loads(line)
                if isinstance(reply, dict) and reply.get("id") == method:
                    return reply["result"]
        raise queue.Empty

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(b"")


def _stop(process: "subprocess.Popen[bytes]", patience: float) -> int:
    if process.stdin:
        process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        return process.wait(patience)
    process.kill()
    return process.wait()


def _last_words(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
    return one_line(errors.read().decode(errors="replace").strip().rpartition("\n")[2], 300)
