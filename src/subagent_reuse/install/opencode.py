"""Our entry in OpenCode's settings, and our plugin."""

import json
import os
import re
from collections.abc import Iterator
from importlib import resources

from ..config import SERVER_NAME, Config
from ..transcripts.opencode import client
from .doctor import Check
from .jsonc_file import JsoncFile
from .plan import Plan
from .text_file import TextFile
from .trial import Command, TrialError, variables

_SERVER = ("mcp", SERVER_NAME)
_NAMES = ("opencode.jsonc", "opencode.json", "config.json")  # The first takes precedence.
# OpenCode writes this into any settings file that lacks it.
_NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
_SETUP = re.compile(r"(?m)^const SETUP = (\{.*\})")
_HOOK = ["hook", "--client", "opencode"]


class OpenCode:
    title = "OpenCode"
    after_setup = ""

    def folder(self) -> str:
        shared = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return os.path.abspath(os.path.join(shared, "opencode"))

    def storage(self) -> str:
        return client.storage(os.environ)

    def put_in(self, plan: Plan, words: list[str], *, hooks: bool, prompts: bool) -> None:
        file = self._settings()
        if file.get(*_SERVER) is None:
            plan.take_note(file, [_SERVER[0]] * (_SERVER[0] in file.values))
        if file.put(_SERVER, {"type": "local", "command": words}):
            plan.change(file, f"register the server in {file.path}")
        if not hooks:
            self._remove_plugin(plan)
            return
        plugin, text = self._plugin(), _plugin_text([*words, *_HOOK], prompts)
        if plugin.text and not _SETUP.search(plugin.text):
            plugin.refuse("is not the plugin that setup writes")
        if plugin.original is None:
            plan.take_note(plugin, [])
        if plugin.text != text:
            plugin.text = text
            what = "subagents and prompts" if prompts else "subagents"
            plan.change(plugin, f"install the plugin that briefs {what}, {plugin.path}")

    def take_out(self, plan: Plan) -> None:
        for file in self._all_settings():
            if file.remove(_SERVER, plan.before(file).containers):
                plan.change(file, f"remove the server from {file.path}")
                plan.restore(file, is_empty=file.text == _NEW_FILE)
        self._remove_plugin(plan)

    def server(self, config: Config) -> tuple[str, Command | None, bool]:
        file = self._settings()
        words, env = file.get(*_SERVER, "command"), variables(file.get(*_SERVER, "environment"))
        if not isinstance(words, list):
            return file.path, None, False
        command = Command(list(map(str, words)), {**os.environ, **env}, config.project_path)
        return file.path, command, file.get(*_SERVER, "enabled") is not False

    def check_hook(self, config: Config, program: str | None, remedy: str) -> Iterator[Check]:
        plugin = self._plugin()
        if not (found := _SETUP.search(plugin.text)):
            yield Check("warning", "The plugin is not installed, so no spawn is briefed.", remedy)
            return
        try:
            setup = json.loads(found[1])
            words = [*map(str, setup["command"][: -len(_HOOK)]), "--version"]
            Command(words, dict(os.environ), self.folder()).finish()
        except (TrialError, ValueError, LookupError, TypeError) as error:
            yield Check("problem", f"The command in {plugin.path} does not run: {error}", remedy)
        else:
            what = "subagents and prompts" if setup.get("prompts") else "subagents"
            yield Check("ok", f"{plugin.path} briefs {what}.")

    def _all_settings(self) -> list[JsoncFile]:
        return [JsoncFile(os.path.join(self.folder(), name), _NEW_FILE) for name in _NAMES]

    def _settings(self) -> JsoncFile:
        """Return the file that has our entry, or else the one that should get it."""
        files = self._all_settings()
        having = [file for file in files if file.get(*_SERVER) is not None]
        return (having or [file for file in files[:1] if file.original is not None] or files[1:])[0]

    def _plugin(self) -> TextFile:
        return TextFile(os.path.join(self.folder(), "plugins", f"{SERVER_NAME}.js"))

    def _remove_plugin(self, plan: Plan) -> None:
        if _SETUP.search((plugin := self._plugin()).text):
            plan.change(plugin, f"remove the plugin {plugin.path}", delete=True)


def _plugin_text(command: list[str], prompts: bool) -> str:
    text = resources.files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
    setup = json.dumps({"command": command, "prompts": prompts})
    return _SETUP.sub(lambda _: f"const SETUP = {setup}", text)
