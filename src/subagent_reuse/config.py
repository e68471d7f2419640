"""The environment variables."""

import math
import os
from collections.abc import Mapping
from typing import Literal, get_args

from msgspec import Struct

from .errors import InputError
from .text.paths import is_windows

Advice = Literal["balanced", "tight", "off"]

SERVER_NAME = "subagent-reuse"
MAX_BRIEF_CHARS = 9_500  # Claude Code saves more than 10,000 to a file, and shows only a preview.

# The server's variables. Codex passes a server only those that its config entry lists.
VARIABLES: tuple[str, ...] = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECTS_DIR",
    "SUBAGENT_DATA_DIR",
    "SUBAGENT_LEARN_MAIN",
    "SUBAGENT_SCAN_INTERVAL_MS",
    "SUBAGENT_SYNC_INTERVAL_MS",
    "SUBAGENT_TEAM_PROJECT",
    "SUBAGENT_TEAM_URL",
)
# These decide which server libpq connects to, as which user, and how it verifies that server.
POSTGRES_ROUTING = (
    *("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGSERVICEFILE"),
    *("PGSYSCONFDIR", "PGSSLMODE", "PGSSLROOTCERT"),
)
VARIABLES += (*POSTGRES_ROUTING, "PGPASSWORD", "PGPASSFILE", "PGSSLCERT", "PGSSLKEY")
VARIABLES += ("SSL_CERT_FILE",)


class Prices(Struct, frozen=True):
    """Token prices as multiples of the price of an input token."""

    cache_read: float = 0.1
    cache_write: float = 1.25
    output: float = 5.0
    long_cache_write: float = 2.0


class Config(Struct, frozen=True):
    project_path: str
    claude_dir: str
    claude_json: str
    projects_dir: str
    data_dir: str
    scan_interval: float = 30.0
    holdout: float = 0.0
    prices: Prices = Prices()
    agent_teams: bool = False
    learn_main: bool = True
    advice: Advice = "balanced"
    brief_types: tuple[str, ...] = ()  # lower case; empty means the built-in agent types
    brief_chars: int = MAX_BRIEF_CHARS
    team_url: str = ""  # may hold a password
    team_project: str = ""
    sync_interval: float = 300.0


def load(env: Mapping[str, str] = os.environ, cwd: str | None = None) -> Config:
    """Read the variables. An empty one counts as unset."""
    moved = _folder(env, "CLAUDE_CONFIG_DIR")
    claude_dir = moved or _absolute("~/.claude")
    project = _folder(env, "CLAUDE_PROJECT_PATH") or _folder(env, "CLAUDE_PROJECT_DIR")
    project = project or cwd or _working_directory()
    if project != project.encode(errors="replace").decode():
        raise InputError(f"The project's path {project!a} is not valid UTF-8. Rename the folder.")
    usual = Prices()
    return Config(
        project_path=project,
        claude_dir=claude_dir,
        claude_json=os.path.join(moved or _absolute("~"), ".claude.json"),
        projects_dir=_folder(env, "CLAUDE_PROJECTS_DIR") or os.path.join(claude_dir, "projects"),
        data_dir=_folder(env, "SUBAGENT_DATA_DIR") or _absolute("~/.subagent-reuse"),
        scan_interval=_number(env, "SUBAGENT_SCAN_INTERVAL_MS", 30_000) / 1000,
        holdout=_number(env, "SUBAGENT_HOLDOUT", 0, most=1),
        agent_teams=env.get("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "").lower() in ("1", "true"),
        learn_main=_switch(env, "SUBAGENT_LEARN_MAIN"),
        advice=_advice(env),
        brief_types=_brief_types(env),
        brief_chars=int(_number(env, "SUBAGENT_BRIEF_CHARS", MAX_BRIEF_CHARS, MAX_BRIEF_CHARS)),
        team_url=env.get("SUBAGENT_TEAM_URL", "").strip(),
        team_project=env.get("SUBAGENT_TEAM_PROJECT", "").strip(),
        sync_interval=_number(env, "SUBAGENT_SYNC_INTERVAL_MS", 300_000) / 1000,
        prices=Prices(
            _number(env, "SUBAGENT_PRICE_CACHE_READ", usual.cache_read),
            _number(env, "SUBAGENT_PRICE_CACHE_WRITE", usual.cache_write),
            _number(env, "SUBAGENT_PRICE_OUTPUT", usual.output),
            _number(env, "SUBAGENT_PRICE_LONG_CACHE_WRITE", usual.long_cache_write),
        ),
    )


def _working_directory() -> str:
    try:
        return os.getcwd()
    except OSError as error:
        raise InputError("The working directory is gone. Set CLAUDE_PROJECT_PATH.") from error


def _absolute(path: str) -> str:
    # Transcripts can come from another operating system, so leave its absolute paths unchanged.
    if is_windows(path) or path.startswith("/"):
        return path
    return os.path.abspath(os.path.expanduser(path))


def _folder(env: Mapping[str, str], name: str) -> str | None:
    if not env.get(name, "").strip():
        return None
    path = _absolute(env[name])
    if os.path.exists(path) and not os.path.isdir(path):
        raise InputError(f"{name} must name a folder, but {path} is a file.")
    return path


def _switch(env: Mapping[str, str], name: str) -> bool:
    """Read a variable that is on unless it is turned off."""
    text = env.get(name, "").strip().lower()
    if text not in ("", "0", "1", "true", "false", "on", "off", "yes", "no"):
        raise InputError(f"{name} must be 0 or 1, not {text[:40]!r}.")
    return text not in ("0", "false", "off", "no")


def _advice(env: Mapping[str, str]) -> Advice:
    text = env.get("SUBAGENT_ADVICE", "").strip().lower() or "balanced"
    choices: tuple[Advice, ...] = get_args(Advice)
    for choice in choices:
        if text == choice:
            return choice
    raise InputError(f"SUBAGENT_ADVICE must be balanced, tight or off, not {text[:40]!r}.")


def _brief_types(env: Mapping[str, str]) -> tuple[str, ...]:
    text = env.get("SUBAGENT_BRIEF_TYPES", "").strip()
    types = tuple(filter(None, (name.strip().lower() for name in text.split(","))))
    is_list = types and not set(text).intersection("*[]{}\"';|=")
    if text not in ("", "*") and not is_list:
        raise InputError(
            "SUBAGENT_BRIEF_TYPES must be * or agent types separated by commas, such as "
            f"Explore,Plan, not {text[:40]!r}."
        )
    return types


def _number(env: Mapping[str, str], name: str, default: float, most: float = math.inf) -> float:
    text = env.get(name, "").strip()
    try:
        value = float(text) if text else default
    except ValueError:
        value = math.nan
    if not (math.isfinite(value) and 0 <= value <= most):
        wanted = f"from 0 to {most}" if math.isfinite(most) else "of 0 or more"
        raise InputError(f"{name} must be a number {wanted}, not {text[:40]!r}.")
    return value
