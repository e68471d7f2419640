"""Judge the findings of earlier reports at each later task: by anchors, and by whole files."""

import json
import random
from collections import Counter
from collections.abc import Iterator

from subagent_reuse.code.checkout import Checkout
from subagent_reuse.retrieve import render
from subagent_reuse.retrieve.library import Library

from subagent_reuse.store.database import Database

from .timeline import Task, Timeline

SAMPLED = 50


def count(timeline: Timeline, tasks: list[Task]) -> dict[str, int]:
    """Also write sample.json: current findings whose files have changed, each with a commit."""
    counts: Counter[str] = Counter()
    survivors = {}
    for task in tasks:
        for finding, is_current, statuses, words in judged(timeline, task):
            if task.read.keys() & finding.paths:
                counts.update(findings=1, by_anchors=is_current, by_files=statuses == {"fresh"})
            if is_current and statuses & {"stale", "deleted"}:
                survivors[finding.id] = {"commit": task.commit, "finding": words}
    sample = random.Random(0).sample(list(survivors.values()), min(SAMPLED, len(survivors)))
    timeline.tree.with_name("sample.json").write_text(json.dumps(sample, indent=1))
    return dict(counts)


def judged(timeline: Timeline, task: Task) -> Iterator[tuple]:
    timeline.index_at(task)
    database = Database(f"{timeline.home}/.subagent-reuse")
    store = database.attempt(lambda index: index.store(str(timeline.tree)))
    library = Library(store, Checkout(str(timeline.tree)))
    for knowledge in map(store.knowledge, store.everyone()):
        for finding in knowledge.findings:
            if finding.kind in ("summary", "report") and finding.paths:
                standing = library.judge.standing(finding, knowledge.run.id)
                files = {path: knowledge.files.get(path) for path in finding.paths}
                views = {
                    path: file and file.view_at(finding.moment) for path, file in files.items()
                }
                statuses = {
                    view and library.files.status(path, view) for path, view in views.items()
                }
                words = render.titled([render.today(standing)])
                yield finding, standing.verdict == "current", statuses, words
    database.close()
