"""Measure scans, calls, the hook and start-up, in a throwaway home. For Linux and macOS."""

import argparse
import ctypes
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from scripts import growth, histories
from tests.support.stdio import PROGRAM, Server

EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
SET_CHILD_SUBREAPER = 36
AGENTSVIEW_ENV = {
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


def new_home(folder: Path, history: Path, **more: str) -> dict[str, str]:
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / ".claude").mkdir()
    (home / ".claude" / "projects").symlink_to(history)
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", **more}


class Ran(NamedTuple):
    seconds: float
    cpu_seconds: float  # with those of its children
    megabytes: float  # at the peak, in the largest process
    output: bytes


def run(command: list[str], env: dict[str, str], stdin: bytes = b"") -> Ran:
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        process.stdin.write(stdin)
        process.stdin.close()
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        sys.exit(f"{command[0]} failed: {output.decode(errors='replace')}")
    cpu = usage.ru_utime + usage.ru_stime + orphans_cpu_seconds()
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Ran(time.perf_counter() - started, cpu, peak, output)


def orphans_cpu_seconds() -> float:
    """Wait for the processes that a program left behind, which on Linux `main` has adopted."""
    total = 0.0
    with suppress(ChildProcessError):
        while True:
            usage = os.wait3(0)[2]
            total += usage.ru_utime + usage.ru_stime
    return total


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def cold_scans(folder: Path, history: Path, agentsview: str | None, runs: int) -> float:
    ours, theirs = [], []
    for _ in range(runs):
        env = new_home(folder, history)
        ours.append(run([*PROGRAM, "scan", "--all-projects", "--json"], env))
        if agentsview:
            theirs.append(run([agentsview, "sync"], new_home(folder, history, **AGENTSVIEW_ENV)))
    size = sum(path.stat().st_size for path in history.rglob("*.jsonl")) / 1e6
    index = Path(env["HOME"], ".subagent-reuse", "index.db").stat().st_size / 1e6
    seconds, agents = median(one.seconds for one in ours), json.loads(ours[0].output)["agents"]
    print(
        f"Cold scan of {size:.0f} MB, {agents} agents: {seconds:.2f} s, index {index:.1f} MB, "
        f"{max(one.megabytes for one in ours):.0f} MB peak in the largest process"
    )
    if theirs:
        other = median(one.seconds for one in theirs)
        print(f"  agentsview sync, which indexes more: {other:.2f} s, {other / seconds:.1f}x")
    return seconds


def calls(folder: Path, agents: int, released: str | None) -> None:
    made = histories.Invented(folder / str(agents), agents)
    env = new_home(folder, made.storage, CLAUDE_PROJECT_PATH=str(made.project))
    with Server(env=env) as server:
        server.request("tools/list")
        time.sleep(0.3)
        started = time.perf_counter()
        first = server.call("route_task", task="x", files=made.files(3))
        waited, says = time.perf_counter() - started, "index_incomplete" in first
    print(f"{agents} agents: {waited * 1000:.0f} ms for the first call (says incomplete: {says})")
    run([*PROGRAM, "scan"], env)
    with Server(env=env) as server:
        call_id = made.session.call("route_task", {})
        kinds = {
            "empty request": [partial(server.request, "ping")] * 200,
            "route_task": [
                partial(server.call, "route_task", call_id, task="x", files=made.files(3))
                for _ in range(200)
            ],
            "recall": [
                partial(server.call, "recall", call_id, query=made.words(2)) for _ in range(200)
            ],
        }
        server.settled("list_agents")
        for name, actions in kinds.items():
            times = sorted([milliseconds(action) for action in actions * 2][len(actions) :])
            print(
                f"  warm {name}: median {median(times):.2f} ms, 95th percentile {times[189]:.2f} ms"
            )
        if sys.platform == "linux":
            before = cpu_ticks(server.process.pid)
            time.sleep(5)
            print(f"  idle for 5 s: {cpu_ticks(server.process.pid) - before} clock ticks of CPU")
    hooks(folder, made, released)


def hooks(folder: Path, made: histories.Invented, released: str | None) -> None:
    """Time the whole hook in turn with version 0.1's, each on its own index."""
    programs = {"hook": PROGRAM} | ({"released": [released]} if released else {})
    envs = {
        n: new_home(folder, made.storage, CLAUDE_PROJECT_PATH=str(made.project)) for n in programs
    }
    for name, program in programs.items():
        run([*program, "scan"], envs[name])
    for case in ("500 files", "100,000 files"):
        if case == "100,000 files":
            made.add_many_files()
            with Server(env=envs["hook"]) as server:
                server.settled("list_agents")
                asking = (partial(server.call, "recall", query=made.words(2)) for _ in range(11))
                print(f"  recall, {case}: {median(map(milliseconds, asking)):.0f} ms")
        found: dict[str, list[Ran]] = {name: [] for name in programs}
        for _ in range(21):
            events = made.start_agent()
            for name, program in programs.items():
                found[name].append(run([*program, "hook"], envs[name], events[name == "hook"]))
        for name, runs in found.items():
            wall, cpu = (median(one[at] for one in runs) * 1000 for at in (0, 1))
            briefed, told = (
                sum(word in one.output for one in runs) for word in (b"prior-work", b"checked")
            )
            print(
                f"  {name}, {case}: {wall:.0f} ms, {cpu:.0f} ms of CPU "
                f"({briefed} of 21 briefed, {told} with findings)"
            )


def cpu_ticks(pid: int) -> int:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def start_up(folder: Path, history: Path) -> None:
    def once(command: list[str]) -> float:
        started = time.perf_counter()
        with Server(command, env=new_home(folder, history)) as server:
            server.request("tools/list")
            return time.perf_counter() - started

    ours, empty = map(
        median, zip(*((once(PROGRAM), once(EMPTY_SERVER)) for _ in range(11)), strict=True)
    )
    print(f"Start to tools/list: {ours:.2f} s; an empty SDK server: {empty:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "history", nargs="?", type=Path, help="a projects/ folder; default: a generated one"
    )
    parser.add_argument("--agentsview", default=shutil.which("agentsview"), help="its executable")
    parser.add_argument("--released", help="version 0.1's executable, to compare the hook")
    parser.add_argument("--times", type=int, default=10, help="also scan the history multiplied")
    parser.add_argument("--agents", type=int, nargs="+", default=[200, 2000], help="for calls")
    parser.add_argument("--runs", type=int, default=3, help="of each cold scan")
    parser.add_argument("--only", choices=["scan", "calls", "start", "growth"])
    options = parser.parse_args()
    if options.history and not options.history.is_dir():
        parser.error(f"{options.history} is not a folder")
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        history = (
            options.history.resolve()
            if options.history
            else histories.Invented(folder / "made", 1000).storage
        )
        if options.only in (None, "scan"):
            once = cold_scans(folder, history, options.agentsview, options.runs)
            if options.times > 1:
                histories.multiply(history, folder / "large", options.times)
                print(f"  {cold_scans(folder, folder / 'large', None, 1) / once:.1f} times as long")
        if options.only in (None, "calls"):
            for agents in options.agents:
                calls(folder, agents, options.released)
        if options.only in (None, "start"):
            start_up(folder, history)
        if options.only in (None, "growth"):
            growth.measure(folder)


if __name__ == "__main__":
    main()
