"""Measure a cold scan by each client's reader, of one invented history and of ten times that.

Usage: python -m scripts.benchmark_readers [--agents 100] [--times 10] [--runs 3]
"""

import argparse
import json
import multiprocessing
import os
import platform
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from scripts import benchmark, histories
from subagent_reuse.transcripts import enabled_clients
from subagent_reuse.transcripts.claude.recorder import Recorder
from tests.support.recorders import CodexRecorder, OpenCodeRecorder
from tests.support.stdio import PROGRAM

RECORDERS = {"claude": None, "opencode": OpenCodeRecorder, "codex": CodexRecorder}
_AGENTS_A_SESSION = 8


def record(client: str, home: Path, agents: int) -> Path:
    """Write the same work in a client's format, and return where it is kept."""
    made, kind = histories.Invented(home / "work", 0), RECORDERS[client]
    storage = kind.storage(home) if kind else home / ".claude" / "projects"
    for number in range(agents):
        if number % _AGENTS_A_SESSION == 0:
            session = (
                kind.new_session(home, made.project)
                if kind
                else Recorder.new_session(storage, str(made.project))
            )
        files = made.files(10)
        agent = session.spawn(made.words(40), made.words(4))
        for name in files:
            agent.read(name)
        agent.say("\n".join(f"- {name} {made.words(25)}" for name in files * 2))
    return storage


def measure(client: str, agents: int, runs: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        # A process's peak starts at its parent's, so this one must not grow.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as writer:
            storage, scans = writer.submit(record, client, home, agents).result(), []
        kept = storage.rglob("*.jsonl") if storage.is_dir() else storage.parent.iterdir()
        size = sum(path.stat().st_size for path in kept) / 1e6
        for _ in range(runs):
            env = {"HOME": str(home), "SUBAGENT_DATA_DIR": tempfile.mkdtemp(dir=home)}
            if RECORDERS[client]:
                enabled_clients.put(env["SUBAGENT_DATA_DIR"], client, str(storage))
            scans.append(benchmark.run([*PROGRAM, "scan", "--all-projects", "--json"], env))
    found, seconds = json.loads(scans[0][2])["agents"], median(scan[0] for scan in scans)
    peak = max(scan[1] for scan in scans)
    print(f"| {client} | {found} | {size:.0f} MB | {seconds:.1f} s | {peak:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=100, help="in a usual history")
    parser.add_argument("--times", type=int, default=10, help="also scan so many times as many")
    parser.add_argument("--runs", type=int, default=3, help="of each scan")
    options = parser.parse_args()
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("| Reader | Agents | History | Cold scan | Peak memory |\n|" + " --- |" * 5)
    for client in RECORDERS:
        for agents in (options.agents, options.agents * options.times):
            measure(client, agents, options.runs)


if __name__ == "__main__":
    main()
