"""The `Client` implementation for Claude Code."""

import heapq
import os
from collections.abc import Iterable, Iterator, Mapping

from msgspec import json

from ...config import Config
from ...model import Agent, Caller
from ...project.project import Project
from ..contract import Asker, Parsed, Request, Transcript
from ..decoding import parse_version
from . import caller as callers
from . import spawns, storage, versions
from .lines import string

_RECENT_SESSIONS = 4
_RECENT_FILES = 8


class Claude:
    name = storage.CLIENT

    def __init__(self, config: Config) -> None:
        self._storage = config.projects_dir
        self._agent_teams = config.agent_teams

    @classmethod
    def asker(cls, name: str, version: str, meta: Mapping[str, object]) -> Asker:
        return Asker(
            cls.name,
            string(meta.get("claudecode/toolUseId")),
            parse_version(version) if name == "claude-code" else (),
            os.environ.get("CLAUDE_CODE_SESSION_ID", ""),
        )

    def transcripts_near(self, project: Project) -> list[Transcript]:
        folders = storage.folders_for(project, self._storage)
        return [found for folder in folders for found in storage.in_folder(folder)]

    def all_transcripts(self) -> Iterator[list[Transcript]]:
        return (list(storage.in_folder(folder)) for folder in storage.all_folders(self._storage))

    def faults(self) -> list[str]:
        return []

    def home_of(self, transcript: Transcript) -> str:
        return storage.home_of(transcript)

    def is_filed_under(self, transcript: Transcript, project: Project) -> bool:
        return os.path.basename(transcript.folder).lower() in storage.names_for(project)

    def other_part(self, path: str, like: Transcript) -> Transcript | None:
        return storage.describe(path, like.folder, like.session, like.agent_id)

    def read(self, parts: list[Transcript], project: Project, request: Request) -> Parsed:
        is_skimmed = not (parts[-1].agent_id or request.learn)
        if parsed := is_skimmed and spawns.skim(parts[-1], request):
            return parsed
        from . import parse  # Slow to import, and most hook calls do not need it.

        if parts[-1].agent_id:
            return parse.agents(parts, project, traced=request.traced)
        return parse.session(parts[-1], project, request)

    def live(self, project: Project, session: str) -> "_Live":
        return _Live(project, self._storage, session)

    def can_resume(self, caller: Caller) -> bool:
        return bool(versions.resume_tool(caller.version, agent_teams=self._agent_teams))

    def resume_call(self, caller: Caller, agent: Agent) -> str:
        tool = versions.resume_tool(caller.version, agent_teams=self._agent_teams)
        agent_id, kind = (json.encode(text).decode() for text in (agent.own_id, agent.type))
        if tool == "SendMessage":
            return (
                f"SendMessage({{to: {agent_id}, summary: <a few words>, message: <the task>}}), "
                'after ToolSearch({query: "select:SendMessage"}) if that tool is not loaded'
            )
        return (
            f"{tool}({{resume: {agent_id}, subagent_type: {kind}, description: <a few words>, "
            "prompt: <the task>})"
        )


class _Live:
    def __init__(self, project: Project, folder: str, session: str) -> None:
        """`session` is only a hint: the id from the environment is wrong after /clear."""
        self.session = session
        self._project = project
        self._storage = folder
        self._folders: list[str] = []

    def current(self) -> list[Transcript]:
        if not self.session:
            return []
        folders = self._folders or storage.folders_named_for(self._project, self._storage)
        return [found for folder in folders for found in storage.in_session(folder, self.session)]

    def recent(self) -> list[Transcript]:
        """Return the newest sessions with their agents' transcripts.

        Older clients put agent files beside the sessions. The newest of those are included too.
        """
        folders = storage.folders_named_for(self._project, self._storage)
        beside = [found for folder in folders for found in storage.beside_sessions(folder)]
        sessions = _newest((found for found in beside if not found.agent_id), _RECENT_SESSIONS)
        flat = _newest((found for found in beside if found.agent_id), 4 * _RECENT_FILES)
        return [*flat, *(t for s in sessions for t in storage.in_session(s.folder, s.session))]

    def identify(self, call_id: str) -> Caller | None:
        for candidates in (self.current, self.recent):
            if found := callers.find(call_id, _newest(candidates(), _RECENT_FILES)):
                who, transcript = found
                self.session, self._folders = who.session, [transcript.folder]
                return who
        return None

    def is_all_in_session(self, caller: Caller) -> bool:
        return caller.version >= versions.FIRST_WITH_SUBAGENT_FOLDERS


def _newest(transcripts: Iterable[Transcript], most: int) -> list[Transcript]:
    return heapq.nlargest(most, transcripts, key=lambda transcript: transcript.mtime)
