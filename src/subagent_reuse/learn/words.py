"""Gather what an agent said, and pick out its reports."""

from collections import deque

from msgspec import Struct

from ..base import limits
from ..base.redact import scrub
from ..base.text import clip
from ..model import Kind, Passage
from .passages import Splitter, is_narration


class Saying(Struct):
    kind: Kind
    moment: int
    text: str


class Words:
    def __init__(self) -> None:
        self.task = ""
        self._said: deque[Saying] = deque()
        self._chars = 0
        self._run: deque[Saying] = deque(maxlen=2)  # the last texts since it was last prompted
        self._handback: Saying | None = None

    def prompt(self, text: str) -> None:
        self.task = _stored(text)

    def say(self, text: str, moment: int, *, same_reply: bool = False) -> None:
        if same_reply and self._run and len(self._run[-1].text) < limits.MESSAGE_CHARS:
            more = "\n\n" + _stored(text)
            self._run[-1].text += more
            self._chars += len(more)
        else:
            self._run.append(self._add("learning", text, moment))

    def hand_back(self, text: str, moment: int) -> None:
        self._handback = self._add("learning", text, moment)

    def compact(self, text: str, moment: int) -> None:
        self._add("compaction", text, moment)

    def end_run(self) -> None:
        """Mark the report of a run that ended with an answer."""
        for saying in [self._handback] if self._handback else self._closing_words():
            saying.kind = "summary"
            for earlier in self._said:
                if earlier.kind == "summary" and earlier not in self._run and earlier is not saying:
                    earlier.kind = "report"
        self._run.clear()
        self._handback = None

    def passages(self, splitter: Splitter, started: int) -> list[Passage]:
        said = [Saying("task", started, self.task), *self._said]
        return [
            p for saying in said for p in splitter.split(saying.text, saying.kind, saying.moment)
        ]

    def _closing_words(self) -> list[Saying]:
        """Return the last text, unless it only signs off after the real report."""
        if len(self._run) < 2 or is_narration(self._run[0].text):
            return list(self._run)[-1:]
        before, last = self._run
        if len(last.text) <= 12 and len(before.text) > 2 * len(last.text):
            return [before]
        if len(last.text) <= 300 and len(before.text) >= max(5 * len(last.text), 200):
            return [before, last]
        return [last]

    def _add(self, kind: Kind, text: str, moment: int) -> Saying:
        saying = Saying(kind, moment, _stored(text))
        self._said.append(saying)
        self._chars += len(saying.text)
        while self._chars > limits.AGENT_CHARS and len(self._said) > 1:
            self._chars -= len(self._said.popleft().text)
        return saying


def _stored(text: str) -> str:
    # Redacted first: a cut through a secret would hide it from the rules.
    return clip(scrub(text[: 2 * limits.MESSAGE_CHARS]).strip(), limits.MESSAGE_CHARS)
