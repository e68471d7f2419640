"""Our entries in Codex's config.toml and hooks.json. Trusting a hook is left to the user."""

import os
from collections.abc import Iterator, Sequence

from .. import __version__
from ..config import SERVER_NAME, VARIABLES, Config
from ..transcripts.claude.documents import items
from ..transcripts.codex import client
from . import checks, hooks, program
from .checks import Check, Parts
from .json_file import JsonFile
from .plan import Options, Plan
from .toml_file import TomlFile
from .trial import Command, CommandError, variables

_SERVER = ("mcp_servers", SERVER_NAME)
# Each event, and its name in the key under which Codex records its trust in a hook.
_EVENTS = {"SubagentStart": "subagent_start", "UserPromptSubmit": "user_prompt_submit"}
_SETUP = checks.run_setup("--client codex")
_HOW_TO_TRUST = 'Start `codex`, and trust the hook when it says "Hooks need review".'
# Turn off Codex features that would use the network. Listing hooks needs none of them.
_QUIET = ("features.plugins=false", "analytics.enabled=false", "check_for_update_on_startup=false")


def folder() -> str:
    return client.home(os.environ)


def storage() -> str:
    return client.storage(os.environ)


def add(plan: Plan, config: Config, options: Options) -> None:
    """Register the server and install the hooks.

    config.toml is edited directly, because `codex mcp add` cannot set `env_vars`, the list of
    environment variables that Codex passes on to the server.
    """
    settings, words = plan.open(_settings()), program.command(config.data_dir)
    named = items(settings.get(*_SERVER, "env_vars"))
    passed = named + [name for name in VARIABLES if name not in named]
    # The server is not `required`, so that Codex still starts if the program is deleted.
    if settings.update(_SERVER, {"command": words[0], "args": words[1:], "env_vars": passed}):
        plan.change(settings, f"register the server in {settings.path}")
    command = hooks.command(words, "--client", "codex") if options.hooks else ""
    _put_hooks(plan, settings, [command, command if options.prompts else ""])


def remove(plan: Plan, _config: Config, _scopes: Sequence[str]) -> None:
    settings = plan.open(_settings())
    _put_hooks(plan, settings, ["", ""])
    if settings.remove(_SERVER):
        plan.change(settings, f"remove the server from {settings.path}")


def parts(config: Config) -> Parts:
    return {"registration": lambda: _check_server(config), "hook": _check_hook}


def _settings() -> TomlFile:
    return TomlFile(os.path.join(folder(), "config.toml"))


def _hooks_file() -> JsonFile:
    return JsonFile(os.path.join(folder(), "hooks.json"))


def _put_hooks(plan: Plan, settings: TomlFile, commands: list[str]) -> None:
    file = plan.open(_hooks_file())
    real_path = os.path.join(os.path.realpath(folder()), "hooks.json")
    for (event, trust_name), command in zip(_EVENTS.items(), commands, strict=True):
        places, moves_others = hooks.find(file, event), _has_later_hooks(file, event)
        if not hooks.put(file, event, command):
            continue
        if command:
            plan.change(file, f"install the {event} hook in {file.path}")
            plan.notes = [f"Codex skips a new or changed hook until you trust it. {_HOW_TO_TRUST}"]
            continue
        moved = " (your later hooks move up, so start `codex` to trust them again)"
        plan.change(file, f"remove the {event} hook from {file.path}{moved * moves_others}")
        for group_at, at in places:
            for path in (file.path, real_path):
                if settings.remove(("hooks", "state", f"{path}:{trust_name}:{group_at}:{at}")):
                    plan.change(settings, f"remove the trust in that hook from {settings.path}")


def _has_later_hooks(file: JsonFile, event: str) -> bool:
    """Tell whether removing our hook would shift the index of a later hook.

    Codex records its trust in a hook by index, so the user would have to trust that hook again.
    """
    groups = file.get("hooks", event)
    return any(
        at + 1 < size if (size := len(groups[group_at]["hooks"])) > 1 else groups[group_at + 1 :]
        for group_at, at in hooks.find(file, event)
    )


def _check_server(config: Config) -> Iterator[Check]:
    settings = _settings()
    if not isinstance(entry := settings.get(*_SERVER), dict):
        yield Check("problem", f"The server is not registered in {settings.path}.", _SETUP)
        return
    words = list(map(str, [entry.get("command"), *items(entry.get("args"))]))
    command = Command(words, os.environ | variables(entry.get("env")), config.project_path)
    yield checks.server(command, settings.path, _SETUP)
    if entry.get("enabled") is False:
        yield Check("problem", f"{settings.path} turns the server off.", "Remove `enabled` there.")
    passed = [*items(entry.get("env_vars")), *variables(entry.get("env"))]
    if lacking := [name for name in VARIABLES if name not in passed and os.environ.get(name)]:
        yield Check("problem", f"Codex does not give the server {', '.join(lacking)}.", _SETUP)


def _check_hook() -> Iterator[Check]:
    file = _hooks_file()
    if not hooks.find(file, "SubagentStart"):
        yield Check("warning", "It is not installed, so no subagent is briefed.", _SETUP)
        return
    commands = [command for event in _EVENTS for command in hooks.find(file, event).values()]
    what = "subagents and prompts" if hooks.find(file, "UserPromptSubmit") else "subagents"
    command = Command(hooks.program_in(commands[0]), dict(os.environ), folder())
    yield checks.hook(command, file.path, what, _SETUP)
    yield _check_trust(commands)


def _check_trust(commands: list[str]) -> Check:
    """Ask Codex whether it trusts our hooks, as only Codex can compute the hash that it checks."""
    words = ["codex", *(word for setting in _QUIET for word in ("-c", setting)), "app-server"]
    hello = {"clientInfo": {"name": SERVER_NAME, "version": __version__}}
    try:
        with Command(words, dict(os.environ), folder()).talk(hello, "initialized") as app:
            listed = app.ask("hooks/list", {"cwds": [folder()]})["data"][0]["hooks"]
        ours = [hook for hook in listed if hook.get("command") in commands]
        states = {hook["trustStatus"] if hook["enabled"] else "off" for hook in ours}
    except (CommandError, OSError, LookupError, TypeError, AttributeError) as error:
        detail = f"Codex could not be asked whether it trusts the hook: {error}"
        return Check("warning", detail, _HOW_TO_TRUST)
    if len(ours) < len(commands) or "off" in states:
        remedy = "Turn it on with `/hooks` in Codex, and see that `features.hooks` is not off."
        return Check("problem", "Codex does not load the hook, or has it turned off.", remedy)
    if states - {"trusted", "managed"}:
        detail = "Codex has not been told to trust the hook, so it skips it without a word."
        return Check("warning", detail, _HOW_TO_TRUST)
    return Check("ok", "Codex trusts it.")
