"""Find the hooks of the plugins that the client loads."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from .documents import Documents, Json, items, mapping, strings


class Hooks(NamedTuple):
    path: str
    events: Json
    plugin: str = ""


class Plugins:
    def __init__(self, documents: Documents, switches: list[Json]) -> None:
        """`switches` holds the `enabledPlugins` of each scope."""
        self._documents = documents
        said = [(name, value) for scope in switches for name, value in scope.items()]
        # Which scope wins depends on where the client was started, so any that enables counts.
        self._on = {name for name, value in said if value}
        self._off = {name for name, _ in said} - self._on

    def installed(self, store: str) -> Iterator[Hooks]:
        if not self._on:
            return
        for name in ("installed_plugins.json", "installed_plugins_v2.json"):
            plugins = mapping(self._documents.read(os.path.join(store, name)).get("plugins"))
            for key in sorted(self._on & set(plugins)):
                for copy in items(plugins[key]):
                    for folder in strings(mapping(copy).get("installPath")):
                        yield from self.at(folder)
        for key in sorted(self._on):
            yield from self._listed(store, key)

    def among_skills(self, skills: str) -> Iterator[Hooks]:
        for name in self._documents.names_in(skills):
            folder = os.path.join(skills, name)
            if os.path.lexists(os.path.join(folder, ".claude-plugin")):
                own = self._documents.read(_manifest(folder)).get("name")
                if f"{own or name}@skills-dir" not in self._off:
                    yield from self.at(folder)

    def given(self, path: str) -> Iterator[Hooks]:
        """Yield the hooks of a plugin, or of a folder of plugins, named when the client started."""
        if os.path.isfile(path):  # an archive
            self._documents.refuse(path)
            return
        yield from self.at(path)
        for name in self._documents.names_in(path):
            if os.path.lexists(_manifest(os.path.join(path, name))):
                yield from self.at(os.path.join(path, name))

    def at(self, folder: str) -> Iterator[Hooks]:
        manifest = self._documents.read(_manifest(folder))
        declared = ["hooks/hooks.json", *items(manifest.get("hooks"))]
        yield from self._declared(declared, folder, _manifest(folder), str(manifest.get("name")))

    def _listed(self, store: str, key: str) -> Iterator[Hooks]:
        """A marketplace can declare hooks for a plugin, and a local one serves it in place."""
        name, _, market = key.rpartition("@")
        known = self._documents.read(os.path.join(store, "known_marketplaces.json"))
        for place in strings(mapping(known.get(market)).get("installLocation")):
            inside = os.path.join(place, ".claude-plugin", "marketplace.json")
            path = place if os.path.isfile(place) else inside
            is_local = mapping(known[market].get("source")).get("source") in ("directory", "file")
            for entry in map(mapping, items(self._documents.read(path).get("plugins"))):
                if entry.get("name") != name:
                    continue
                source = entry["source"] if isinstance(entry.get("source"), str) else ""
                folder = os.path.normpath(os.path.join(path, "..", "..", source))
                yield from self._declared(items(entry.get("hooks")), folder, path, name)
                if source and is_local:
                    yield from self.at(folder)

    def _declared(self, hooks: list[object], folder: str, path: str, name: str) -> Iterator[Hooks]:
        for each in hooks:
            holder = os.path.normpath(os.path.join(folder, each)) if isinstance(each, str) else path
            events = self._documents.read(holder) if isinstance(each, str) else mapping(each)
            yield Hooks(holder, mapping(events.get("hooks")) or events, name)


def _manifest(folder: str) -> str:
    return os.path.join(folder, ".claude-plugin", "plugin.json")
