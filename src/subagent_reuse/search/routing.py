"""Choose an earlier agent to reuse for a task, and whether to resume it.

This module does no I/O of its own: the time and the files are passed in.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from ..model import DEFAULT_TYPE, Agent, Caller, KnownFile
from ..project.checkout import Files
from ..text.display import CHARS_PER_TOKEN, duration
from ..text.paths import parent
from .roster import Roster

THRESHOLD = 40
HALF_LIFE = 3 * 86_400
# A resumed agent resends its old context on every turn. Resume only if fewer than this many of
# those tokens are irrelevant to the task.
SPARE_TOKENS = 20_000
# Seconds that the prompt cache must have left, since the caller does not resume the agent at once.
CACHE_MARGIN = 30

_LINES_A_POINT = 2**40  # packs points and lines into one int; above any real line count
_SUBJECT_POINTS = 60  # the weight of topic match when ordering `nearest`; not part of the score
_ONE_SHOT_TYPES = ("explore", "plan")


class Request(Struct, frozen=True):
    files: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()
    agent_type: str = DEFAULT_TYPE
    caller: Caller = Caller()
    checkout: str = ""


class Breakdown(Struct, frozen=True):
    file_overlap: float
    modified_bonus: float
    directory_match: float
    recency: float


class Match(Struct):
    agent: Agent
    score: float
    breakdown: Breakdown
    known: list[KnownFile]  # the requested files that the agent knows

    @property
    def rank(self) -> tuple[float, int, float, str]:
        return _rank(self.agent, self.score, sum(file.lines for file in self.known))


class Decision(Struct):
    match: Match
    resume: bool
    why: str  # why the agent should or should not be resumed


class Router:
    """Scores a roster's agents for one request."""

    def __init__(self, request: Request, roster: Roster, files: Files, now: float) -> None:
        self.requested = [path for path in request.files if files.exists(path)]
        self._request = request
        self._roster = roster
        self._files = files
        self._now = now
        self._folders = list(dict.fromkeys([*request.directories, *map(parent, request.files)]))
        # A "merit" lets `best` rule agents out without scoring them. It packs into one integer an
        # agent's `file_overlap` and `modified_bonus` points, times the number of requested files,
        # and the lines that it saw. An agent that knows no requested file has no entry, since it
        # cannot reach the threshold.
        self._merits: dict[str, int] = defaultdict(int)
        self._holders = []
        for path in self.requested:
            self._holders.append(roster.holders(path))
            for file, agent_ids in roster.alike(path):
                is_fresh = files.status(path, file.view) == "fresh"
                merit = (50 + 15 * file.modified if is_fresh else 25) * _LINES_A_POINT + file.lines
                for agent_id in agent_ids:
                    self._merits[agent_id] += merit

    def decide(self) -> Decision | None:
        """Return which agent to reuse and how, or None if a new agent should be started."""
        best = self.best(1, at_least=THRESHOLD)
        if not best:
            return None
        own = self._roster.in_session(self._request.caller.session)
        for match in self._ranked(a for a in own if a.id in self._merits and self._may_use(a)):
            if match.score >= THRESHOLD and (decision := self._how(match)).resume:
                return decision
        return self._how(best[0])

    def best(self, most: int, at_least: float = 0) -> list[Match]:
        """Return the best agents that know a requested file, scoring as few as possible."""
        peers: dict[int, list[str]] = defaultdict(list)
        for agent_id, merit in self._merits.items():
            peers[merit].append(agent_id)
        found: list[Match] = []
        for merit in sorted(peers, reverse=True):
            points, lines = divmod(merit, _LINES_A_POINT)
            for agent in self._roster.newest_first(peers[merit]):
                ceiling = round(points / len(self.requested) + 20 + self._recency(agent), 1)
                is_beaten = len(found) == most and _rank(agent, ceiling, lines) > found[-1].rank
                if is_beaten or ceiling < at_least:
                    break  # Older agents with the same merit cannot do better.
                if self._may_use(agent) and (match := self._score(agent)).score >= at_least:
                    found = sorted([*found, match], key=lambda match: match.rank)[:most]
        return found

    def nearest(self, most: int, subjects: Mapping[str, float]) -> list[Match]:
        """Return the best agents that know any file at all, ordered by score plus topic match.

        `subjects` maps an agent's id to how well its work fits the task's words, from 0 to 1.
        """
        agents = [match.agent for match in self.best(most)]
        agents += filter(None, map(self._roster.agents.get, subjects))
        agents += islice(filter(self._may_use, self._roster.with_files), most)
        for folder in self._folders[:10]:
            agents += self._roster.near(folder, most)
        usable = {a.id: a for a in agents if a.file_count and self._may_use(a)}
        ranked = self._ranked(usable.values())
        ranked.sort(key=lambda m: -m.score - _SUBJECT_POINTS * subjects.get(m.agent.id, 0))
        return ranked[:most]

    def _may_use(self, agent: Agent) -> bool:
        caller = self._request.caller
        if agent.added.done or agent.own_id == caller.agent_id:
            return False
        # Old clients do not identify a calling subagent, so it could be any agent of its session
        # that is still running.
        nameless = caller.is_subagent and not caller.agent_id
        return not (nameless and agent.session == caller.session and not agent.answered)

    def _ranked(self, agents: Iterable[Agent]) -> list[Match]:
        return sorted(map(self._score, agents), key=lambda match: match.rank)

    def _score(self, agent: Agent) -> Match:
        nearness = [max(_nearness(f, agent.folders), default=0) for f in self._folders]
        known = [holders[agent.id] for holders in self._holders if agent.id in holders]
        fresh = [file for file in known if self._files.status(file.path, file.view) == "fresh"]
        wanted = len(self.requested) or 1
        signals = (
            50 * (len(fresh) + (len(known) - len(fresh)) / 2) / wanted,
            15 * sum(file.modified for file in fresh) / wanted,
            sum(nearness) / len(nearness) if nearness else 0.0,
            self._recency(agent),
        )
        breakdown = Breakdown(*(round(signal, 1) for signal in signals))
        return Match(agent, round(sum(signals), 1), breakdown, known)

    def _recency(self, agent: Agent) -> float:
        return float(10 * 0.5 ** (max(self._now - agent.last_active, 0) / HALF_LIFE))

    def _how(self, match: Match) -> Decision:
        usage = match.agent.usage
        if obstacle := self._obstacle(match):
            return Decision(match, False, obstacle)
        idle = self._now - match.agent.last_turn
        warm = idle < usage.cache_seconds - CACHE_MARGIN
        useful = sum(file.chars for file in match.known) // CHARS_PER_TOKEN
        spare = max(usage.context - usage.first_request - useful, 0)
        why = (
            f"its cache is {'warm' if warm else 'cold'} (idle for {duration(idle)}, kept for "
            f"{duration(usage.cache_seconds)}) and its context is {usage.context:,} tokens, an "
            f"estimated {spare:,} of them beyond this task's needs (limit {SPARE_TOKENS:,})"
        )
        return Decision(match, warm and spare < SPARE_TOKENS, why)

    def _obstacle(self, match: Match) -> str:
        """Return why an agent cannot be resumed, whatever the cost, or "" if it can be."""
        agent, request, caller = match.agent, self._request, self._request.caller
        kind = agent.type
        in_context = all(file.in_context and not file.declared for file in match.known)
        checks = (
            (not agent.transcripts, "it was registered by hand and has no transcript"),
            (not caller.session, "the calling session is not known"),
            (agent.client != caller.client, "it ran in another client"),
            (agent.session != caller.session, "it belongs to another session"),
            (caller.is_subagent, "only the main conversation can resume it"),
            (not agent.finished, "it has not finished"),
            (not caller.can_resume, "this version of the client has no tool for that"),
            (not agent.delegation.resumable, "it is of a kind or size that cannot be resumed"),
            (kind.lower() != request.agent_type.lower(), f"its type is {kind}"),
            (kind.lower() in _ONE_SHOT_TYPES, f"{kind} agents are not meant to be resumed"),
            (agent.checkout != request.checkout, "it worked in another checkout"),
            (not in_context, "the files are not in its context"),
            (not agent.usage.context, "the size of its context is not known"),
        )
        return next((reason for applies, reason in checks if applies), "")


def _rank(agent: Agent, score: float, lines: int) -> tuple[float, int, float, str]:
    return -score, -lines, -agent.last_active, agent.id


def _nearness(wanted: str, folders: tuple[str, ...]) -> Iterator[int]:
    if wanted in folders:
        yield 20
    else:
        yield from (_kinship(wanted, folder) for folder in folders)


@lru_cache(maxsize=4096)
def _kinship(one: str, other: str) -> int:
    if parent(one) == other or parent(other) == one:
        return 12
    return 5 if one.partition("/")[0] == other.partition("/")[0] else 0
