"""The clients that are known. All but Claude Code are imported only when they are used."""

import os
from collections.abc import Callable, Mapping

from ..base.config import Config
from ..base.errors import InputError
from . import enrolment
from .claude import read_rules
from .claude.client import Claude
from .claude.hook import ClaudeHook, scopes_for
from .contract import Asker, Client, Hook


def clients(config: Config) -> dict[str, Client]:
    """Return the clients whose histories are read, by name."""
    found: dict[str, Client] = {Claude.name: Claude(config)}
    enrolled = enrolment.read(config.data_dir)
    if database := enrolled.get("opencode"):
        from .opencode.client import OpenCode

        found[OpenCode.name] = OpenCode(database)
    if folder := enrolled.get("codex"):
        from .codex.client import Codex

        found[Codex.name] = Codex(folder)
    return found


def asker(name: str, version: str, meta: Mapping[str, object]) -> Asker:
    """Return who is calling a tool, from the client's handshake and the call's `_meta`."""
    if name == "opencode":
        return Asker("opencode")  # Its calls do not say which session made them.
    if name == "codex-mcp-client":
        from .codex.client import Codex

        return Codex.asker(meta)
    return Claude.asker(name, version, meta)


def hook_for(data: bytes, env: Mapping[str, str], client: str = "") -> Hook | None:
    """Return the call in a hook's input, or None if it is none of our business."""
    if client == "opencode":
        from .opencode.hook import OpenCodeHook

        return OpenCodeHook(data, env)
    if client == "codex":
        from .codex.hook import CodexHook

        return CodexHook.parse(data)
    if client not in ("", Claude.name):
        raise InputError(f"There is no client {client!r:.40}.")
    return ClaudeHook.parse(data, env)


def default_rules(config: Config) -> Callable[[str], bool] | None:
    """Return which files may be read, as a hook would find it, or None if that is not known."""
    return read_rules.may_read(scopes_for(config, os.environ))
