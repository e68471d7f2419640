"""Measure what redaction misses, what it removes wrongly, and its speed."""

import argparse
import json
import re
import time
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from subagent_reuse.text.display import printable
from subagent_reuse.text.redact import REDACTED, scrub
from tests.text.secret_forms import HARMLESS, SECRETS, leaks


def said(folder: Path) -> Iterator[str]:
    """Yield a folder's Markdown reports, and what the models in its transcripts wrote."""
    for path in sorted(folder.glob("*.md")):
        yield path.read_text(encoding="utf-8", errors="replace")
    for path in sorted(folder.rglob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            try:
                entry = json.loads(line)
                if entry["type"] == "assistant":
                    yield from (b["text"] for b in entry["message"]["content"] if "text" in b)
            except (ValueError, KeyError, TypeError):
                continue


def missed_in(path: Path) -> tuple[list[str], int]:
    """Return the texts that keep 8 characters in a row of their secret, and the count of all."""
    forms = json.loads(path.read_text(encoding="utf-8"))
    missed = []
    for form in forms:
        text, secret = form["text"], form["secret"]
        pieces = [secret[at : at + 8] for at in range(max(len(secret) - 7, 1))]
        scrubbed, around = scrub(text), text.replace(secret, REDACTED)
        if any(scrubbed.count(piece) > around.count(piece) for piece in pieces):
            missed.append(text)
    return missed, len(forms)


def removals(text: str) -> Iterator[str]:
    """Yield each changed line, and the shape of what it held: that may be a real secret."""
    before, after = printable(text).split("\n"), scrub(text).split("\n")
    for change, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        for old, new in zip(before[a:b], after[c:d], strict=False):
            head, tail = new.partition(REDACTED)[0], new.rpartition(REDACTED)[2]
            gone = old[len(head) : len(old) - len(tail)][:40]
            shape = re.sub(r"\d", "9", re.sub("[A-Z]", "A", re.sub("[a-z]", "a", gone)))
            yield f"{head[-70:]}«{shape}»{tail[:20]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", type=Path, nargs="*", help="folders of .md reports or Claude Code transcripts"
    )
    parser.add_argument("--forms", type=Path, help='a JSON list of {"text", "secret"} objects')
    parser.add_argument("--show", action="store_true", help="list the changed lines, masked")
    options = parser.parse_args()

    missed = [form for form in SECRETS if leaks(scrub(form))]
    damaged = [form for form in HARMLESS if scrub(form) != form]
    print(f"Made-up secrets missed: {len(missed)} of {len(SECRETS)}", *missed, sep="\n  ")
    print(f"Harmless forms changed: {len(damaged)} of {len(HARMLESS)}", *damaged, sep="\n  ")
    if options.forms:
        missed, total = missed_in(options.forms)
        print(f"Missed in {options.forms}: {len(missed)} of {total}", *missed, sep="\n  ")
    if not options.folders:
        return

    texts = list(dict.fromkeys(text for folder in options.folders for text in said(folder)))
    if not texts:
        parser.error("the folders hold no reports and no transcripts")
    changed = [line for text in texts for line in removals(text)]
    lines = sum(text.count("\n") + 1 for text in texts)
    print(f"Lines changed in {len(texts):,} texts: {len(changed):,} of {lines:,}")
    for line in changed if options.show else []:
        print(f"  {line}")

    seconds = []
    for _ in range(7):
        started = time.process_time()
        for text in texts:
            scrub(text)
        seconds.append(time.process_time() - started)
    size = sum(len(text.encode(errors="replace")) for text in texts) / 1e6
    print(f"Speed on {size:.2f} MB, best of 7 by CPU time: {size / min(seconds):.1f} MB/s")


if __name__ == "__main__":
    main()
