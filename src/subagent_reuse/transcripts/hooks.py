"""What a client's hook is told, in no client's terms."""

from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from ..config import Config
from ..errors import InputError
from ..model import ReadRules
from ..project.project import Project


class Task(Struct):
    """A call that starts a subagent."""

    call_id: str = ""
    description: str = ""
    prompt: str = ""
    parent_id: str = ""  # of the subagent that made the call, if one did
    is_isolated: bool = False  # the agent will work in a checkout of its own
    is_fork: bool = False
    is_hidden: bool = False  # The task cannot be read, so `prompt` is the user's that led to it.


class HookEvent(Struct):
    # A subagent starts, is resumed or is about to stop, or the user submits a prompt.
    kind: Literal["start", "resume", "stop", "prompt"]
    client: str
    session: str
    cwd: str
    agent_id: str = ""  # if the agent has one yet
    agent_type: str = ""
    prompt: str = ""  # what the user typed, which is never stored
    read_rules: tuple[ReadRules, ...] = ()  # of each agent that will see the briefing


class Hook(Protocol):
    """One call of a client's hook."""

    event: HookEvent

    @property
    def built_in_types(self) -> tuple[str, ...]:
        """The client's own agent types, in lower case."""

    @property
    def read_only_types(self) -> tuple[str, ...]: ...

    @property
    def size_encoding(self) -> str:
        """The encoding in whose code units the client limits what a hook adds."""

    def applies(self, config: Config, project: Project) -> bool:
        """Tell whether the hook was set up for this project."""

    def tasks(self, deadline: float) -> list[Task]:
        """Return every call that may have started the agent."""

    def has_received(self, briefing_hash: str) -> bool:
        """Tell whether a text that the hook added has reached the agent."""

    def compacted_at(self) -> float:
        """Return when the main conversation was last compacted, or 0."""

    def reply(self, addition: str, notice: str) -> bytes:
        """Return the hook's output: `addition` is for the agent, and `notice` for the user."""


def parse(client: str, data: bytes, env: Mapping[str, str]) -> Hook | None:
    """Return the call in a hook's input, or None if it needs no answer.

    Only that client's code is imported, because the hook must start fast.
    """
    if client == "claude":
        from .claude.hook import ClaudeHook

        return ClaudeHook.parse(data, env)
    if client == "opencode":
        from .opencode.hook import OpenCodeHook

        return OpenCodeHook(data, env)
    if client == "codex":
        from .codex.hook import CodexHook

        return CodexHook.parse(data)
    raise InputError(f"There is no client {client!r:.40}.")
