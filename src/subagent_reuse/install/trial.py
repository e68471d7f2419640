"""Try a command the way a client would start it, but without running any of the project's code."""

import asyncio
import json
import logging
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct

from .. import launch
from ..errors import ReuseError
from ..model import Json
from ..text.display import one_line

_SECONDS = 120


class CommandError(ReuseError):
    """A command could not be found or run. The message says why."""


class Command(Struct):
    words: list[str]
    env: dict[str, str]
    folder: str

    @property
    def is_isolated(self) -> bool:
        return self.words[1:2] == [launch.ISOLATED]

    @property
    def is_relative(self) -> bool:
        """Tell whether the program's path is relative to the project, as with `./serve`."""
        return any(os.path.dirname(name) and not os.path.isabs(name) for name in self.words[:1])

    def find(self) -> str:
        name = self.words[0] if self.words else ""
        name = os.path.join(self.folder, name) if self.is_relative else name
        if found := which(name, self.env.get("PATH", os.defpath)):
            return found
        raise CommandError("there is no such program")

    def run(self, *arguments: str) -> str:
        """Return the command's output."""
        try:
            done = subprocess.run(
                [self.find(), *self.words[1:], *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
                check=False,
                **self._options(),
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise CommandError(str(error)) from error
        if done.returncode:
            raise CommandError(_last_words(done.stderr or done.stdout) or "it failed")
        return done.stdout.strip()

    def tools(self) -> list[str]:
        """Start an MCP server, and return the names of its tools."""
        import mcp  # Slow to import, and only `doctor` needs it.

        server = mcp.StdioServerParameters(
            command=self.find(), args=self.words[1:], **self._options()
        )
        given = self.env.get("MCP_TIMEOUT", "")
        seconds = int(given) / 1000 if given.isdecimal() else 30  # as in Claude Code
        logging.getLogger("mcp").addHandler(logging.NullHandler())  # Mute logs of stray output.

        async def ask() -> list[str]:
            transport = mcp.stdio_client(server, errors)
            async with asyncio.timeout(seconds), mcp.Client(transport, mode="legacy") as client:
                return [tool.name for tool in (await client.list_tools()).tools]

        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            try:
                return asyncio.run(ask())
            except TimeoutError:
                raise CommandError(f"it did not answer in {seconds:g} s") from None
            except (OSError, ValueError) as error:
                raise CommandError(str(error)) from error
            except (ExceptionGroup, mcp.MCPError):
                errors.seek(0)
                complaint = _last_words(errors.read()) or "it ended without an answer"
                raise CommandError(complaint) from None

    @contextmanager
    def talk(self, hello: Json, ready: str) -> Iterator["_Requests"]:
        """Start and initialise Codex's app server, which speaks JSON-RPC but not MCP.

        `hello` has the parameters of `initialize`, and `ready` names the notification after it.
        """
        pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        words = [self.find(), *self.words[1:]]
        with subprocess.Popen(
            words, bufsize=0, stderr=subprocess.DEVNULL, **pipes, **self._options()
        ) as process:
            watchdog = threading.Timer(_SECONDS, process.kill)
            watchdog.daemon = True
            watchdog.start()
            requests = _Requests(process.stdin, process.stdout)
            requests.ask("initialize", hello)
            requests.send({"method": ready})
            yield requests
        watchdog.cancel()

    def _options(self) -> Json:
        """Return subprocess options that keep the project off PATH and Python's import path."""
        env = self.env | {"PATH": os.pathsep.join(_absolute(self.env.get("PATH", os.defpath)))}
        if not self.is_isolated:
            env["PYTHONSAFEPATH"] = "1"
            env.pop("PYTHONPATH", None)
            for name in ("PYTHONHOME", "PYTHONUSERBASE"):
                if not os.path.isabs(env.get(name, "")):
                    env.pop(name, None)
        return {"env": env, "cwd": self.folder if os.path.isdir(self.folder) else None}


class _Requests(Struct):
    stdin: Any
    stdout: Any

    def send(self, message: Json) -> None:
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(self, method: str, params: Json) -> Any:
        self.send({"id": method, "method": method, "params": params})
        for line in self.stdout:
            with suppress(ValueError):
                if (reply := json.loads(line)).get("id") == method:
                    return reply["result"]
        raise CommandError("it ended without an answer")


def which(name: str, path: str) -> str | None:
    """Find a program. Unlike `shutil.which` on Windows, never search the working directory."""
    endings = [""]
    if os.name == "nt":
        known = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(os.pathsep)
        endings = [""] if name.lower().endswith(tuple(filter(None, known))) else known
    folders = [""] if os.path.isabs(name) else _absolute(path)
    places = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next((p for p in places if os.path.isfile(p) and os.access(p, os.X_OK)), None)


def variables(env: object) -> dict[str, str]:
    """Read the `env` of a settings file or of a server's entry."""
    return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


def _absolute(path: str) -> list[str]:
    return list(filter(os.path.isabs, path.split(os.pathsep)))


def _last_words(output: str) -> str:
    return one_line(output.strip().rpartition("\n")[2], 400)
