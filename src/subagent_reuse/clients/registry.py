"""The clients that are known."""

import os
from collections.abc import Callable, Mapping

from ..base.config import Config
from .claude import read_rules
from .claude.client import Claude
from .claude.hook import ClaudeHook, scopes_for
from .contract import Asker, Client, Hook


def clients(config: Config) -> dict[str, Client]:
    """Return the clients whose histories are read, by name."""
    return {Claude.name: Claude(config)}


def asker(name: str, version: str, meta: Mapping[str, object]) -> Asker:
    """Return who is calling a tool, from the client's handshake and the call's `_meta`."""
    return Claude.asker(name, version, meta)


def hook_for(data: bytes, env: Mapping[str, str]) -> Hook | None:
    """Return the call in a hook's input, or None if it is none of our business."""
    return ClaudeHook.parse(data, env)


def default_rules(config: Config) -> Callable[[str], bool] | None:
    """Return which files may be read, as a hook would find it, or None if that is not known."""
    return read_rules.may_read(scopes_for(config, os.environ))
