"""Our entry in OpenCode's settings, and our plugin. Both work in OpenCode 1 and 2."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import resources

from ..config import SERVER_NAME, Config
from ..transcripts.opencode import client
from . import checks, program
from .checks import Check, Parts
from .json_file import JsonFile
from .plan import Options, Plan
from .settings_file import Keys, TextFile
from .trial import Command, CommandError, variables

# Key paths of the server's entry. OpenCode 1 and 2 both read the first, and OpenCode 2's own
# `mcp add` writes the second.
_PLACES = (("mcp", SERVER_NAME), ("mcp", "servers", SERVER_NAME))
_FILES = ("opencode.jsonc", "opencode.json")  # The first takes precedence.
# OpenCode adds this `$schema` to any settings file that lacks one.
_TEMPLATE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
_PLUGIN_OPTIONS = re.compile(r"(?m)^const SETUP = (\{.*\})")
_HOOK = ["hook", "--client", "opencode"]
_SETUP = checks.run_setup("--client opencode")


def folder() -> str:
    shared = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.abspath(os.path.join(shared, "opencode"))


def storage() -> str:
    return client.storage(os.environ)


def add(plan: Plan, config: Config, options: Options) -> None:
    (settings, keys), words = _place_of_server(), program.command(config.data_dir)
    if plan.open(settings).update(keys, {"type": "local", "command": words}):
        plan.change(settings, f"register the server in {settings.path}")
    if not options.hooks:
        _remove_plugin(plan)
        return
    plugin, text = plan.open(_plugin()), _plugin_text([*words, *_HOOK], options.prompts)
    if plugin.text and not _PLUGIN_OPTIONS.search(plugin.text):
        plugin.refuse("is not the plugin that setup writes")
    if plugin.text != text:
        plugin.text = text
        plan.change(
            plugin, f"install the plugin that briefs {_whom(options.prompts)}, {plugin.path}"
        )


def remove(plan: Plan, _config: Config, _scopes: Sequence[str]) -> None:
    for name in (*_FILES, "config.json"):  # Only OpenCode 1 reads config.json.
        settings = plan.open(_settings(name))
        for keys in _PLACES:
            if settings.remove(keys):
                plan.change(settings, f"remove the server from {settings.path}")
    _remove_plugin(plan)


def parts(config: Config) -> Parts:
    return {"registration": lambda: _check_server(config), "hook": _check_plugin}


def _settings(name: str) -> JsonFile:
    return JsonFile(os.path.join(folder(), name), _TEMPLATE, has_comments=True)


def _place_of_server() -> tuple[JsonFile, Keys]:
    """Return where our entry is, or else where it should go."""
    preferred, usual = files = [_settings(name) for name in _FILES]
    taken = ((file, keys) for file in files for keys in _PLACES if file.get(*keys) is not None)
    return next(taken, (usual if preferred.original is None else preferred, _PLACES[0]))


def _plugin() -> TextFile:
    return TextFile(os.path.join(folder(), "plugins", f"{SERVER_NAME}.js"))


def _plugin_text(command: list[str], prompts: bool) -> str:
    text = resources.files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
    options = json.dumps({"command": command, "prompts": prompts})
    return _PLUGIN_OPTIONS.sub(lambda _: f"const SETUP = {options}", text)


def _remove_plugin(plan: Plan) -> None:
    if _PLUGIN_OPTIONS.search((plugin := plan.open(_plugin())).text):
        plan.delete(plugin.path, f"remove the plugin {plugin.path}")


def _whom(prompts: bool) -> str:
    return "subagents and prompts" if prompts else "subagents"


def _check_server(config: Config) -> Iterator[Check]:
    settings, keys = _place_of_server()
    if not isinstance(words := settings.get(*keys, "command"), list):
        yield Check("problem", f"The server is not registered in {settings.path}.", _SETUP)
        return
    env = os.environ | variables(settings.get(*keys, "environment"))
    command = Command(list(map(str, words)), env, config.project_path)
    yield checks.server(command, settings.path, _SETUP)
    for key, off in (("enabled", False), ("disabled", True)):
        if settings.get(*keys, key) is off:
            yield Check(
                "problem", f"{settings.path} turns the server off.", f"Remove `{key}` there."
            )


def _check_plugin() -> Iterator[Check]:
    plugin = _plugin()
    if not plugin.text:
        yield Check("warning", "The plugin is not installed, so no subagent is briefed.", _SETUP)
        return
    try:
        options = json.loads(_PLUGIN_OPTIONS.findall(plugin.text)[0])
        words, prompts = list(map(str, options["command"])), options["prompts"]
    except (ValueError, LookupError, TypeError):
        yield Check("problem", f"{plugin.path} is damaged.", f"Delete it. {_SETUP}")
        return
    command = Command(words[: -len(_HOOK)], dict(os.environ), folder())
    yield checks.hook(command, plugin.path, _whom(prompts), _SETUP)
    if plugin.text != _plugin_text(words, prompts):
        detail = "The plugin is not this version's, and OpenCode 2 refuses that of version 0.1."
        yield Check("warning" if _is_version_1() else "problem", detail, _SETUP)


def _is_version_1() -> bool:
    with suppress(CommandError):
        return Command(["opencode"], dict(os.environ), folder()).run("--version").startswith("1.")
    return False
