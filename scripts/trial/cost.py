"""Estimate what a run cost, in input-token equivalents, from its log."""

import json
import math
import statistics
from pathlib import Path

CHARS_PER_TOKEN = 3.5
SYSTEM_TOKENS = 10_000
TOKENS_PER_CALL = 100  # of output, which is what real histories show
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 5.0
TURN_GAP = 1.8  # Calls closer than this many seconds came from one reply.


def calls(run: Path) -> list[dict]:
    return [json.loads(line) for line in (run / "log").read_text().splitlines()]


def spent(run: Path) -> dict[str, float]:
    first, *rest = calls(run)
    turns: list[list[dict]] = []
    last = 0.0
    for call in sorted((c for c in rest if c["verb"] != "answer"), key=lambda c: c["began"]):
        if call["began"] - last > TURN_GAP:
            turns.append([])
        turns[-1].append(call)
        last = max(last, call["ended"])
    prompt = first["shown"] / CHARS_PER_TOKEN
    context, cost = SYSTEM_TOKENS + prompt, CACHE_READ * SYSTEM_TOKENS + CACHE_WRITE * prompt
    for turn in turns:
        output = TOKENS_PER_CALL * (len(turn) + 1)
        output += sum(call["written"] for call in turn) / CHARS_PER_TOKEN
        added = output + sum(call["shown"] for call in turn) / CHARS_PER_TOKEN
        cost += OUTPUT * output + CACHE_WRITE * added + CACHE_READ * context
        context += added
    cost += OUTPUT * len((run / "answer").read_text()) / CHARS_PER_TOKEN
    made = [call for turn in turns for call in turn]
    read = max(sum(call["shown"] for call in made), 1000)
    return {"cost": cost, "read": read, "calls": len(made) + 1, "turns": len(turns) + 1}


def compared(pairs: list[tuple[Path, Path]]) -> str:
    """Give each figure of the second runs over the first, with about a 95% interval."""
    figures, parts = [(spent(control), spent(other)) for control, other in pairs], []
    for name in figures[0][0]:
        logs = [math.log(other[name] / control[name]) for control, other in figures]
        mean, margin = statistics.mean(logs), 2 * statistics.stdev(logs) / math.sqrt(len(logs))
        low, middle, high = (math.exp(mean + side * margin) for side in (-1, 0, 1))
        parts.append(f"{name} {middle:.2f} ({low:.2f} to {high:.2f})")
    return ", ".join(parts)
