"""A project's agents in memory, arranged for routing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache

from ..model import Agent, KnownFile
from ..paths import ancestors
from .store import Store


class Roster:
    """The agents at one time. `holders` gives, for a path, what each agent knows of it."""

    def __init__(
        self, agents: Iterable[Agent], holders: Callable[[str], Mapping[str, KnownFile]]
    ) -> None:
        self.agents = {agent.id: agent for agent in agents}
        self.holders = holders

    @cached_property
    def newest(self) -> list[Agent]:
        return sorted(self.agents.values(), key=lambda agent: (-agent.last_active, agent.id))

    def near(self, folder: str, most: int) -> list[Agent]:
        """Return the newest agents not marked done in a folder, and below it and each ancestor."""
        places = [(folder, True), *((above, False) for above in ancestors(folder))]
        return [agent for place in places for agent in self._by_place.get(place, [])[:most]]

    @cached_property
    def _by_place(self) -> dict[tuple[str, bool], list[Agent]]:
        found = defaultdict(list)
        for agent in self.newest:
            if not agent.done:
                for folder in agent.folders:
                    found[folder, True].append(agent)
                for above in {above for folder in agent.folders for above in ancestors(folder)}:
                    found[above, False].append(agent)
        return found


class RosterCache:
    """Keeps a roster between calls, and loads only the agents that have changed."""

    def __init__(self) -> None:
        self._roster = Roster([], lambda _: {})
        self._generation = 0
        self._connection: object = None

    def current(self, store: Store) -> Roster:
        generation = store.generation()
        if store.connection is not self._connection:  # It may be another index altogether.
            self._connection, self._generation = store.connection, -1
            self._roster = Roster([], lambda _: {})
        if generation != self._generation:
            agents = self._roster.agents | {a.id: a for a in store.changed_since(self._generation)}
            present = agents.values() if len(agents) == store.count() else store.everyone()
            self._roster = Roster(present, lru_cache(maxsize=256)(store.holders))
            self._generation = generation
        return self._roster
