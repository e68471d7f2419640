"""Our entries in Codex's config.toml and hooks.json. Trusting a hook is left to the user."""

import os
import shlex
from collections.abc import Iterator

from .. import __version__
from ..config import SERVER_NAME, VARIABLES, Config
from ..transcripts.codex import client
from . import program
from .doctor import Check
from .plan import Plan
from .settings import PROMPT_SUBMIT, Settings
from .toml_file import TomlFile
from .trial import Command, TrialError, variables

_SERVER = ("mcp_servers", SERVER_NAME)
_START = ("hooks", "SubagentStart")
_EVENTS = {_START: "subagent_start", PROMPT_SUBMIT: "user_prompt_submit"}
_TRUST = ("hooks", "state")
_HOW_TO_TRUST = 'Start `codex`, and trust the hook when it says "Hooks need review".'
_MOVED = " (your later hooks move up, so start `codex` to trust them again)"
# Listing hooks needs none of these, and they would use the network.
_QUIET = ("features.plugins=false", "analytics.enabled=false", "check_for_update_on_startup=false")


class Codex:
    title = "Codex"
    after_setup = f"Codex skips a new or changed hook until you trust it. {_HOW_TO_TRUST}"

    def folder(self) -> str:
        return client.home(os.environ)

    def storage(self) -> str:
        return client.storage(os.environ)

    def put_in(self, plan: Plan, words: list[str], *, hooks: bool, prompts: bool) -> None:
        file, hook_file = self._settings(), self._hooks()
        if file.get(*_SERVER) is None:
            tables = (_SERVER[:1], _TRUST, _TRUST[:1])
            plan.take_note(file, [".".join(t) for t in tables if file.get(*t) is not None])
        # Codex hands a server only the variables that are named. Without `required`, a server
        # that is gone cannot stop Codex from starting.
        named = file.get(*_SERVER, "env_vars")
        named = named if isinstance(named, list) else []
        passed = [*named, *(name for name in VARIABLES if name not in named)]
        if file.put(_SERVER, {"command": words[0], "args": words[1:], "env_vars": passed}):
            plan.change(file, f"register the server in {file.path}")
        if not any(map(hook_file.hooks, _EVENTS)):
            plan.take_note(hook_file, ["hooks"] * (hook_file.get("hooks") is not None))
        command = program.hook_command(words, "--client", "codex") if hooks else None
        _set_hooks(plan, file, hook_file, command, command if prompts else None)

    def take_out(self, plan: Plan) -> None:
        file = self._settings()
        _set_hooks(plan, file, self._hooks(), None, None)
        if file.remove(_SERVER, plan.before(file).containers):
            plan.change(file, f"remove the server from {file.path}")
        plan.restore(file, is_empty=not file.text.strip())

    def server(self, config: Config) -> tuple[str, Command | None, bool]:
        file = self._settings()
        entry = file.get(*_SERVER)
        if not isinstance(entry, dict):
            return file.path, None, False
        given = entry.get("args")
        words = [entry.get("command"), *(given if isinstance(given, list) else ())]
        env = {**os.environ, **variables(entry.get("env"))}
        command = Command(list(map(str, words)), env, config.project_path)
        return file.path, command, entry.get("enabled") is not False

    def check_hook(self, config: Config, program: str | None, remedy: str) -> Iterator[Check]:
        file = self._hooks()
        commands = [str(found["command"]) for event in _EVENTS for *_, found in file.hooks(event)]
        if not file.hooks(_START):
            yield Check("warning", "It is not installed, so no spawn is briefed.", remedy)
            return
        try:
            words = shlex.split(commands[0].rpartition(" hook")[0])
            Command([*words, "--version"], dict(os.environ), self.folder()).finish()
        except (TrialError, ValueError) as error:
            yield Check("problem", f"The command in {file.path} does not run: {error}", remedy)
            return
        what = "subagents and prompts" if file.hooks(PROMPT_SUBMIT) else "subagents"
        yield Check("ok", f"Installed in {file.path}, for {what}")
        yield self._trust(program or "codex", commands)

    def _trust(self, codex: str, commands: list[str]) -> Check:
        """Only Codex can tell: it trusts a hash of its own making."""
        words = [codex, *(word for setting in _QUIET for word in ("-c", setting)), "app-server"]
        hello = {"clientInfo": {"name": SERVER_NAME, "version": __version__}}
        try:
            with Command(words, dict(os.environ), self.folder()).talk(hello, "initialized") as app:
                listed = app.ask("hooks/list", {"cwds": [self.folder()]})["data"][0]["hooks"]
                ours = [hook for hook in listed if dict(hook).get("command") in commands]
                states = {hook["trustStatus"] if hook["enabled"] else "off" for hook in ours}
        except TrialError as error:
            detail = f"Codex could not be asked whether it trusts the hook: {error}"
            return Check("warning", detail, _HOW_TO_TRUST)
        if len(ours) < len(commands) or "off" in states:
            remedy = "Turn it on with `/hooks` in Codex, and see that `features.hooks` is not off."
            return Check("warning", "Codex does not load the hook, or has it turned off.", remedy)
        if states - {"trusted", "managed"}:
            detail = "Codex has not been told to trust the hook, so it skips it without a word."
            return Check("warning", detail, _HOW_TO_TRUST)
        return Check("ok", "Codex trusts it.")

    def _settings(self) -> TomlFile:
        return TomlFile(os.path.join(self.folder(), "config.toml"))

    def _hooks(self) -> Settings:
        return Settings(os.path.join(self.folder(), "hooks.json"))


def _set_hooks(plan: Plan, settings: TomlFile, file: Settings, *commands: str | None) -> None:
    keep = plan.before(file).containers
    for (event, name), command in zip(_EVENTS.items(), commands, strict=True):
        places = [f"{name}:{group}:{at}" for group, at, _ in file.hooks(event)]
        moves = _MOVED * (not command and _is_followed(file, event))
        if file.set_hook(event, command, keep):
            verb = "install the {} hook in" if command else "remove the {} hook from"
            plan.change(file, f"{verb.format(event[1])} {file.path}{moves}")
        for place in () if command else places:
            _forget_trust(plan, settings, file.path, place)
    if not any(commands):
        file.prune([*keep, "hooks.PreToolUse", "permissions", "permissions.allow"])
        plan.restore(file, is_empty=not file.get())


def _is_followed(file: Settings, event: tuple[str, str]) -> bool:
    """Tell whether somebody else's hook would move up. Codex trusts a hook at its place."""
    ours, groups = file.hooks(event), file.get(*event)
    return any(
        at + 1 < size if (size := len(groups[group]["hooks"])) > 1 else group + 1 < len(groups)
        for group, at, _ in ours
    )


def _forget_trust(plan: Plan, settings: TomlFile, hooks_path: str, place: str) -> None:
    folder, name = os.path.split(hooks_path)
    for path in dict.fromkeys([hooks_path, os.path.join(os.path.realpath(folder), name)]):
        if settings.remove((*_TRUST, f"{path}:{place}"), plan.before(settings).containers):
            plan.change(settings, f"remove the trust in that hook from {settings.path}")
