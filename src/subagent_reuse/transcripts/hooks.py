"""The client-independent interface to a hook call: its input, and how to reply."""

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
    # The task is encrypted (Codex), so `prompt` holds the user's prompt that led to it.
    is_hidden: bool = False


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
        """The encoding in which the client measures a hook's output against its size limit."""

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
    """Parse a hook's input. Return None if the event needs no answer.

    Only the given client's code is imported, because the hook must start fast.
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
