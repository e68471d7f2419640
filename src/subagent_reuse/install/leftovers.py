"""What `uninstall` leaves, and the command that removes each thing."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..config import SERVER_NAME, Config
from ..errors import ReuseError
from ..transcripts import enabled_clients
from . import claude, program
from .claude_policy import Policy
from .installer import CLIENTS
from .json_file import JsonFile
from .plan import Plan

_UNINSTALL = "subagent-reuse uninstall"


def find(config: Config, client: str, plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield a description and a removal command for each leftover, in a safe order to run."""
    for name, other in CLIENTS.items():
        if name != client and name in enabled_clients.read(config.data_dir):
            yield f"{other.title} is still set up", f"{_UNINSTALL} --client {name}"
    for path in plan.receipts:
        with suppress(ReuseError):  # Other clients' files are not all JSON.
            if path not in plan.opened and claude.added_rules(plan, JsonFile(path)):
                yield f"{path} is still set up", _uninstall_from(config, Path(path))
    if plugin := Policy(config).enabled_plugin():
        yield "Claude Code's plugin stays", f"claude plugin uninstall {shlex.quote(plugin)}"
    if os.path.exists(os.path.join(config.data_dir, "team.json")):
        yield "What was synced stays with the team", "subagent-reuse sync --leave"
    if os.path.isdir(config.data_dir):
        yield "The index and your notes stay", shlex.join(["rm", "-r", config.data_dir])
    if not program.is_throwaway():
        yield "The program stays", shlex.join(_removal_of_program())


def _uninstall_from(config: Config, settings: Path) -> str:
    folder = settings.parent
    is_default_profile = settings == Path.home() / ".claude" / "settings.json"
    if folder == Path(config.claude_dir) and settings.name == "settings.json":
        return f"{_UNINSTALL} --scope user"
    if is_default_profile or folder.name != ".claude":
        profile = "" if is_default_profile else shlex.quote(str(folder))
        return f"CLAUDE_CONFIG_DIR={profile} {_UNINSTALL} --scope user"
    scope = "project" if settings.name == "settings.json" else "local"
    return f"cd {shlex.quote(str(folder.parent))} && {_UNINSTALL} --scope {scope}"


def _removal_of_program() -> list[str]:
    prefix = Path(sys.prefix)
    if (prefix / "uv-receipt.toml").exists():
        return ["uv", "tool", "uninstall", SERVER_NAME]
    if (prefix / "pipx_metadata.json").exists():
        return ["pipx", "uninstall", SERVER_NAME]
    if prefix.parts[-2:] == ("share", SERVER_NAME):  # from `make install`
        return ["rm", "-r", str(prefix), str(prefix.parents[1] / "bin" / SERVER_NAME)]
    return [sys.executable, "-m", "pip", "uninstall", SERVER_NAME]
