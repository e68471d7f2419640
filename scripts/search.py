"""Measure how often `recall` has the answer, beside plain SQLite FTS5 over the same reports.

QUESTIONS has one JSON object a line: {"question": "...", "answers": ["a quote", ...]}. A result is
right if its text holds one of the quotes. A question without quotes has no answer in the history.
The project and its history are named by CLAUDE_PROJECT_PATH and CLAUDE_PROJECTS_DIR.
"""

import argparse
import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from subagent_reuse import config
from subagent_reuse.store.workspace import Workspace
from subagent_reuse.tools.service import Service

Search = Callable[[str], list[str]]  # from a question to the texts of its first three results


def baseline(workspace: Workspace) -> Search:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE sections USING fts5(text, tokenize=porter)")
    for _, agent_id, section in workspace.store.sections.findings():
        if workspace.agent(agent_id).role == "agent":
            database.execute("INSERT INTO sections VALUES (?)", [section.full_text])

    def search(question: str) -> list[str]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        query = "SELECT text FROM sections WHERE sections MATCH ? ORDER BY rank LIMIT 3"
        return [text for (text,) in database.execute(query, [words])]

    return search


def place(texts: list[str], quotes: list[str]) -> int:
    """Return the rank of the first text that has a quote, or 0."""
    quotes = [" ".join(quote.split()) for quote in quotes]
    right = (any(quote in " ".join(text.split()) for quote in quotes) for text in texts)
    return next((rank for rank, is_right in enumerate(right, 1) if is_right), 0)


def score(search: Search, questions: list[dict]) -> str:
    ranks = [place(search(q["question"]), q["answers"]) for q in questions if q["answers"]]
    silent = [not search(q["question"]) for q in questions if not q["answers"]]
    return (
        f"of {len(ranks)} answers, {ranks.count(1)} first and {sum(map(bool, ranks))} in the first "
        f"three; no results for {sum(silent)} of {len(silent)} questions without one"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("half", choices=["tune", "report"], help="the odd or the even lines")
    given = parser.parse_args()
    lines = given.questions.read_text(encoding="utf-8").splitlines()
    questions = list(map(json.loads, lines[given.half == "report" :: 2]))
    with closing(Service(config.load(), waits=True)) as service:

        def recall(question: str) -> list[str]:
            results = service.call("recall", {"query": question})["results"]
            return [result["text"] for result in results[:3]]

        print("recall:", score(recall, questions))
        print("FTS5:  ", score(service.run(lambda w: {"": baseline(w)})[""], questions))


if __name__ == "__main__":
    main()
