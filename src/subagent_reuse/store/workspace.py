"""The context of one call: a project's index, a cached view of its files, and the caller."""

import math
import sys
import time
from collections.abc import Iterable
from functools import cached_property

from ..model import Agent, Caller, Json, Section
from ..project import targets
from ..project.checkout import Checkout
from ..project.status import Checker, Verdict
from ..text.display import clip
from ..transcripts.denied import DeniedFiles
from .projects import OpenProject


class Workspace:
    """The context of one tool call or command.

    `deadline` is a `time.monotonic()` value. Once it has passed, a finding whose check requires
    searching the project is reported as unverified.
    """

    def __init__(
        self, opened: OpenProject, caller: Caller | None = None, deadline: float = math.inf
    ) -> None:
        self.opened = opened
        self.config = opened.config
        self.project = opened.project
        self.store = opened.store
        self.caller = caller or Caller()
        self.now = time.time()
        self.checkout = Checkout(self.project.checkout_for(self.caller.cwd), deadline)
        self.checker = Checker(self.project, self.checkout)
        self.extra_fields: Json = {}  # fields to add to the call's result
        self.max_result_size = sys.maxsize  # in bytes
        self._agents: dict[str, Agent] = {}
        self._denied_agents: dict[str, bool] = {}

    @cached_property
    def denied(self) -> DeniedFiles:
        return DeniedFiles(self.config, self.project, self.checkout.root, self.caller.read_rules)

    def agent(self, agent_id: str) -> Agent:
        if agent_id not in self._agents:
            self._agents[agent_id] = self.store.agent(agent_id) or Agent(agent_id)
        return self._agents[agent_id]

    def visible(self, section: Section, agent: Agent) -> Section | None:
        """Return a section without what was retracted, or None if none of it may be shown."""
        if self.is_withheld(section, agent):
            return None
        return self.store.retractions.in_force.apply(section).kept

    def is_withheld(self, section: Section, agent: Agent) -> bool:
        is_off = agent.role == "main" and not self.config.learn_main
        return is_off or self.denied.any_of(section.snapshot.paths) or self.is_denied(agent)

    def is_denied(self, agent: Agent) -> bool:
        """Tell whether an agent has seen a file that the user has since denied."""
        if agent.role != "agent" or not self.denied.rules:
            return False
        if agent.id not in self._denied_agents:
            snapshots = self.store.sections.snapshots(self.store.key(agent.id))
            paths = {*self.store.files(agent.id), *(p for s in snapshots for p in s.paths)}
            self._denied_agents[agent.id] = self.denied.any_of(paths)
        return self._denied_agents[agent.id]

    def verdict(self, section: Section, agent: Agent, *, counts_searches: bool = False) -> Verdict:
        identity = self.opened.identity
        ran_in = identity.folder if agent.checkout in identity.former_folders else agent.checkout
        is_received = agent.role == "team"
        return self.checker.check(
            section, ran_in, is_received=is_received, counts_searches=counts_searches
        )

    def look_at(self, root: str) -> None:
        if root != self.checkout.root:
            self.checkout = Checkout(root, self.checkout.deadline)
            self.checker = Checker(self.project, self.checkout)

    def use_worktree_of(self, spellings: Iterable[str]) -> None:
        """Check files in the worktree that these paths are in, if they name one."""
        self.look_at(self.project.checkout_named(spellings) or self.checkout.root)

    def resolve(self, spellings: Iterable[str]) -> targets.Targets:
        found = targets.listed(spellings, self.project, self.checkout)
        if found.outside:
            names = [clip(path, 120) for path in found.outside]
            self.extra_fields |= cut_list("outside_project", names, 3)
        return found

    def without_root(self, text: str) -> str:
        """Remove the checkout's root path from text, as it says nothing about a task."""
        return text.replace(f"{self.checkout.root}/", "").replace(self.checkout.root, "")


def cut_list(name: str, items: list[str], limit: int) -> Json:
    """Return `items` cut to `limit` as a result field, plus a count of any that were omitted."""
    left_out = {f"{name}_omitted": len(items) - limit} if len(items) > limit else {}
    return {name: items[:limit], **left_out}
