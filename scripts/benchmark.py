"""Measure scans, calls, the hook and start-up, in a throwaway home. For Linux and macOS."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from scripts import growth, histories
from tests.support.stdio import PROGRAM, Server

EMPTY_SERVER = [sys.executable, "-c", "from mcp.server import MCPServer; MCPServer('empty').run()"]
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


def run(command: list[str], env: dict[str, str], stdin: bytes = b"") -> tuple[float, float, bytes]:
    """Return a process's seconds, its peak memory in MB, and its output."""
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
    return (
        time.perf_counter() - started,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        output,
    )


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def cold_scans(folder: Path, history: Path, agentsview: str | None, runs: int) -> float:
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(run([*PROGRAM, "scan", "--all-projects", "--json"], new_home(folder, history)))
        if agentsview:
            theirs.append(run([agentsview, "sync"], new_home(folder, history, **AGENTSVIEW_ENV)))
    size = sum(path.stat().st_size for path in history.rglob("*.jsonl")) / 1e6
    seconds, agents = median(found[0] for found in ours), json.loads(ours[0][2])["agents"]
    print(
        f"Cold scan of {size:.0f} MB, {agents} agents: {seconds:.2f} s, "
        f"{max(found[1] for found in ours):.0f} MB peak in the largest process"
    )
    if theirs:
        other = median(found[0] for found in theirs)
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
    """Time the whole hook in turn with another version's, each on its own index."""
    programs = {"hook": PROGRAM} | ({"released": [released]} if released else {})
    envs = {
        n: new_home(folder, made.storage, CLAUDE_PROJECT_PATH=str(made.project)) for n in programs
    }
    cases = {
        "three questions": lambda: "",
        "a 7,000-line file to outline": made.add_long_file,
        "that, in a repository of 100,000 files": made.add_many_files,
    }
    for name, program in programs.items():
        run([*program, "scan"], envs[name])
    for case, prepare in cases.items():
        extra = prepare()
        found: dict[str, list[tuple[float, float, bytes]]] = {name: [] for name in programs}
        for _ in range(21):
            given = {"prompt": f"{made.task()}\n{extra}"}
            event = {"tool_name": "Agent", "session_id": made.session.session, "tool_input": given}
            made.session.say("The calling session has always grown.")
            for name, program in programs.items():
                found[name].append(run([*program, "hook"], envs[name], json.dumps(event).encode()))
        times = {name: median(one[0] for one in runs) * 1000 for name, runs in found.items()}
        briefed, outlined = (
            sum(word in one[2] for one in found["hook"]) for word in (b"prior-work", b"Outlines")
        )
        ratio = (
            f", {times['hook'] / times['released']:.2f}x of {times['released']:.0f} ms"
            if released
            else ""
        )
        print(
            f"  hook, {case}: {times['hook']:.0f} ms{ratio} "
            f"({briefed} of 21 briefed, {outlined} outlined)"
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
    parser.add_argument("--released", help="another version's executable, to compare the hook")
    parser.add_argument("--times", type=int, default=10, help="also scan the history multiplied")
    parser.add_argument("--agents", type=int, nargs="+", default=[200, 2000], help="for calls")
    parser.add_argument("--runs", type=int, default=3, help="of each cold scan")
    parser.add_argument("--only", choices=["scan", "calls", "start", "growth"])
    options = parser.parse_args()
    if options.history and not options.history.is_dir():
        parser.error(f"{options.history} is not a folder")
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
