"""The supported clients. All but Claude Code are imported only when they are used."""

from collections.abc import Mapping

from ..config import Config
from . import enabled_clients
from .claude.client import Claude
from .contract import Asker, Client


def clients(config: Config) -> dict[str, Client]:
    """Return the clients whose histories are read, by name."""
    found: dict[str, Client] = {Claude.name: Claude(config)}
    enrolled = enabled_clients.read(config.data_dir)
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
        return Asker("opencode")  # OpenCode 1's calls do not name their session.
    if name == "codex-mcp-client":
        from .codex.client import Codex

        return Codex.asker(meta)
    return Claude.asker(name, version, meta)
