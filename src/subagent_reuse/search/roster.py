"""A project's agents in memory, arranged for routing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial

from ..model import Agent, KnownFile
from ..store.store import Store
from ..text.paths import ancestors

_CACHED_PATHS = 512

Holders = Callable[[str], Mapping[str, KnownFile]]


class Roster:
    """A snapshot of a project's agents.

    `holders(path)` maps the id of each agent that knows a file to its record of that file.
    """

    def __init__(self, agents: Iterable[Agent], holders: Holders) -> None:
        self.agents = {agent.id: agent for agent in agents}
        self.holders = lru_cache(maxsize=_CACHED_PATHS)(holders)
        self.alike = lru_cache(maxsize=_CACHED_PATHS)(partial(_alike, self.holders))

    @cached_property
    def newest(self) -> list[Agent]:
        return sorted(self.agents.values(), key=lambda agent: (-agent.last_active, agent.id))

    @cached_property
    def not_done(self) -> list[Agent]:
        return [agent for agent in self.newest if not agent.added.done]

    @cached_property
    def with_files(self) -> list[Agent]:
        return [agent for agent in self.not_done if agent.file_count]

    def newest_first(self, agent_ids: Iterable[str]) -> Iterator[Agent]:
        return map(self.agents.__getitem__, sorted(agent_ids, key=self._places.__getitem__))

    def in_session(self, session: str) -> list[Agent]:
        return self._by_session.get(session, []) if session else []

    def near(self, folder: str, most: int) -> list[Agent]:
        """Return agents that worked in or near a folder, except those marked done.

        Take the newest `most` from the folder itself, from its subtree, and from each ancestor's
        subtree. An agent can appear more than once.
        """
        places = [(folder, True), *((above, False) for above in ancestors(folder))]
        return [agent for place in places for agent in self._by_folder.get(place, [])[:most]]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {agent.id: place for place, agent in enumerate(self.newest)}

    @cached_property
    def _by_session(self) -> dict[str, list[Agent]]:
        found = defaultdict(list)
        for agent in self.newest:
            found[agent.session].append(agent)
        return found

    @cached_property
    def _by_folder(self) -> dict[tuple[str, bool], list[Agent]]:
        found = defaultdict(list)
        for agent in self.not_done:
            for folder in agent.folders:
                found[folder, True].append(agent)
            for above in {above for folder in agent.folders for above in ancestors(folder)}:
                found[above, False].append(agent)
        return found


def _alike(holders: Holders, path: str) -> list[tuple[KnownFile, list[str]]]:
    """Group the agents that have the same view of a file, so that each view is checked once."""
    groups: dict[object, tuple[KnownFile, list[str]]] = {}
    for agent_id, file in holders(path).items():
        key = (file.view.digest, file.view.spans, file.lines, file.modified)
        groups.setdefault(key, (file, []))[1].append(agent_id)
    return list(groups.values())


# Each project's cached roster, with the connection and the store generation that it was read at.
_latest: dict[str, tuple[object, int, Roster]] = {}


def current(store: Store) -> Roster:
    """Return a project's roster. It is kept between calls, and only changed agents are loaded."""
    generation = store.generation()
    connection, known, roster = _latest.get(store.project, (None, -1, Roster([], store.holders)))
    if connection is not store.connection:
        known, roster = -1, Roster([], store.holders)
    if generation != known:
        agents = roster.agents | {agent.id: agent for agent in store.changed_since(known)}
        present = agents.values() if len(agents) == store.count() else store.with_role("agent")
        roster = Roster(present, store.holders)
        _latest[store.project] = store.connection, generation, roster
    return roster
