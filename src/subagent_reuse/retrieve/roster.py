"""A project's agents in memory, arranged for routing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial

from ..base.paths import ancestors
from ..model.runs import KnownFile, Run
from ..store.runs import Store

_CACHED_PATHS = 512

Holders = Callable[[str], Mapping[str, KnownFile]]


class Roster:
    """The agents at one time. `holders` gives, for a path, what each agent knows of it."""

    def __init__(self, agents: Iterable[Run], holders: Holders) -> None:
        self.agents = {agent.id: agent for agent in agents}
        self.holders = lru_cache(maxsize=_CACHED_PATHS)(holders)
        self.alike = lru_cache(maxsize=_CACHED_PATHS)(partial(_alike, self.holders))

    @cached_property
    def newest(self) -> list[Run]:
        return sorted(self.agents.values(), key=lambda agent: (-agent.last_active, agent.id))

    @cached_property
    def not_done(self) -> list[Run]:
        return [agent for agent in self.newest if not agent.added.done]

    @cached_property
    def with_files(self) -> list[Run]:
        return [agent for agent in self.not_done if agent.footprint.file_count]

    def newest_first(self, agent_ids: Iterable[str]) -> Iterator[Run]:
        return map(self.agents.__getitem__, sorted(agent_ids, key=self._places.__getitem__))

    def in_session(self, session: str) -> list[Run]:
        return self._by_session.get(session, []) if session else []

    def near(self, folder: str, most: int) -> list[Run]:
        """Return the newest agents not marked done in a folder, and below it and each ancestor."""
        places = [(folder, True), *((above, False) for above in ancestors(folder))]
        return [agent for place in places for agent in self._by_folder.get(place, [])[:most]]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {agent.id: place for place, agent in enumerate(self.newest)}

    @cached_property
    def _by_session(self) -> dict[str, list[Run]]:
        found = defaultdict(list)
        for agent in self.newest:
            found[agent.session].append(agent)
        return found

    @cached_property
    def _by_folder(self) -> dict[tuple[str, bool], list[Run]]:
        found = defaultdict(list)
        for agent in self.not_done:
            for folder in agent.footprint.folders:
                found[folder, True].append(agent)
            for above in {
                above for folder in agent.footprint.folders for above in ancestors(folder)
            }:
                found[above, False].append(agent)
        return found


def _alike(holders: Holders, path: str) -> list[tuple[KnownFile, list[str]]]:
    """Group the agents that know the same of a file, so that it is checked once for them all."""
    groups: dict[object, tuple[KnownFile, list[str]]] = {}
    for agent_id, file in holders(path).items():
        key = (file.view.digest, file.view.spans, file.lines, file.modified)
        groups.setdefault(key, (file, []))[1].append(agent_id)
    return list(groups.values())


class RosterCache:
    """Keeps a roster between calls, and loads only the agents that have changed."""

    def __init__(self) -> None:
        self._roster = Roster([], lambda _: {})
        self._generation = 0
        self._counts: tuple[dict[str, int], dict[str, int]] = ({}, {})  # of common terms
        self._store: Store | None = None

    def current(self, store: Store) -> Roster:
        generation = store.generation()
        if not store.is_same_index(self._store):
            self._store, self._generation = store, -1
            self._roster = Roster([], lambda _: {})
        if generation != self._generation:
            agents = self._roster.agents | {a.id: a for a in store.changed_since(self._generation)}
            present = agents.values() if len(agents) == store.count() else store.everyone()
            self._roster = Roster(present, store.holders)
            self._generation = generation
            self._counts = ({}, {})
        store.findings.terms.counts, store.tasks.counts = self._counts
        return self._roster
