"""Measure syncing, on a PostgreSQL server that this starts on loopback. For Linux and macOS."""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from scripts.benchmark import milliseconds, new_home, run
from scripts.histories import Invented
from subagent_reuse.transcripts.claude.recorder import Recorder
from tests.support.postgres import Postgres, programs
from tests.support.stdio import PROGRAM, Server

_FINDINGS_AN_AGENT = 20


class Team:
    def __init__(self, server: Postgres, folder: Path, made: Invented) -> None:
        self.server, self.folder, self.made = server, folder, made
        self.name = server.new_team()
        command(self.home("team_owner"), "sync", "--set-up")

    def home(self, role: str, history: Path | None = None) -> dict[str, str]:
        return new_home(
            self.folder,
            history or Path(tempfile.mkdtemp(dir=self.folder)),
            CLAUDE_PROJECT_PATH=str(self.made.project),
            SUBAGENT_TEAM_URL=self.server.url(role, self.name),
            SUBAGENT_TEAM_PROJECT="project",
        )


def command(env: dict[str, str], *arguments: str) -> tuple[float, float, dict]:
    seconds, memory, output = run([*PROGRAM, *arguments, "--json"], env)
    return seconds, memory, json.loads(output.splitlines()[-1])


def add_agent(made: Invented, history: Path) -> None:
    session = Recorder.new_session(history, str(made.project)).user("Go.")
    agent, files = session.spawn(made.words(10), made.words(3)), made.files(5)
    for name in files:
        agent.read(name)
    lines = (f"- {files[n % len(files)]} {made.words(25)}" for n in range(_FINDINGS_AN_AGENT))
    session.collect(agent, "\n".join(lines))


def at_once(team: Team, roles: list[str], rounds: int) -> None:
    histories = [Path(tempfile.mkdtemp(dir=team.folder)) for _ in roles]
    homes = list(map(team.home, roles, histories))
    walls = []
    with ThreadPoolExecutor(len(roles)) as pool:
        for turn in range(rounds + 1):  # The last only collects.
            for history in histories if turn < rounds else ():
                add_agent(team.made, history)
            started = time.perf_counter()
            list(pool.map(lambda env: command(env, "sync"), homes))
            walls.append(time.perf_counter() - started)
        totals = list(pool.map(lambda env: command(env, "findings", "-n", "1")[2]["total"], homes))
    wanted = len(roles) * rounds * _FINDINGS_AN_AGENT
    print(
        f"{len(roles)} members at once, {rounds} rounds: median {median(walls):.1f} s a round; "
        f"each has {min(totals)} to {max(totals)} of {wanted} findings"
    )
    if set(totals) != {wanted}:
        sys.exit("Findings were lost.")


def no_change(env: dict[str, str]) -> float:
    return median(command(env, "sync")[0] for _ in range(5))


def at_size(team: Team, size: int) -> None:
    """One member has made all the findings, and another has none of them yet."""
    made, long_history = team.made, Path(tempfile.mkdtemp(dir=team.folder))
    for _ in range(size // _FINDINGS_AN_AGENT):
        add_agent(made, long_history)
    sender = team.home("member_b", long_history)
    command(sender, "scan")
    seconds, memory, _ = command(sender, "sync")
    print(f"{size:,} findings\n  sending all: {seconds:.1f} s, {memory:.0f} MB peak")
    print(f"  the sender, with no change: median {no_change(sender):.2f} s")
    history = Path(tempfile.mkdtemp(dir=team.folder))
    env = team.home("member_a", history)
    seconds, memory, first = command(env, "sync")
    if first["received"]["findings"] != size:
        sys.exit(f"Of {size} findings, these arrived: {first}")
    with team.server.connect(database=team.name) as admin:
        [(stored,)] = admin.execute("SELECT pg_total_relation_size('subagent_reuse.records')")
    index = Path(env["HOME"], ".subagent-reuse", "index.db").stat().st_size
    print(f"  {stored / 1e6:.0f} MB on the server, index {index / 1e6:.0f} MB")
    print(f"  receiving all: {seconds:.1f} s, {memory:.0f} MB peak")
    print(f"  the receiver, with no change: median {no_change(env):.2f} s")
    add_agent(made, history)
    print(f"  one new agent: {command(env, 'sync')[0]:.2f} s")
    with Server(env=env) as server:
        server.settled("list_agents")
        calls = [partial(server.call, "recall", query=made.words(2)) for _ in range(100)]
        times = sorted([milliseconds(call) for call in calls * 2][len(calls) :])
    print(f"  warm recall: median {median(times):.1f} ms, 95th percentile {times[94]:.1f} ms")
    events = (
        {"tool_name": "Agent", "tool_input": {"prompt": " ".join(made.files(3))}} for _ in range(20)
    )
    hooks = [run([*PROGRAM, "hook"], env, json.dumps(event).encode()) for event in events]
    briefed = sum(b"From teammate" in found[2] for found in hooks)
    seconds = median(found[0] for found in hooks)
    print(f"  hook process: median {seconds * 1000:.0f} ms ({briefed} of 20 quote a teammate)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="0 leaves them out")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    options = parser.parse_args()
    if not programs():
        parser.error("PostgreSQL is not installed")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as name, Postgres(durable=True) as server:
        folder = Path(name).resolve()
        made = Invented(folder / "made", 0)
        teams = [Team(server, folder, made) for _ in range(len(options.sizes) + 1)]
        roles = [f"member_{number}" for number in range(options.members)]
        for role in roles:
            server.add_member(role)
        if options.rounds:
            at_once(teams[-1], roles, options.rounds)
        for team, size in zip(teams, options.sizes, strict=False):
            at_size(team, size)


if __name__ == "__main__":
    main()
