"""Split an agent's words into passages, and find the files that each is about."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..base import paths
from ..code.project import Project
from ..model import Kind, Passage

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
_FENCE = re.compile(r"\s*(```+|~~~+)(?!.*```)")
_RULE = re.compile(r"[-*_=]{3,}\s*")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?(?: ?\([^()]*\):?)?")
_FILE_LINE = re.compile(r"(?i)\W*(?:file|path|location|source)s?\W*:\W*\S+\.\w+\S*(?: \([^()]*\))?")
_LABEL_CHARS = 160
_LABEL_LEVEL = 8

_SENTENCE_END = re.compile(r"(?<=[.!:])\s+")
_NARRATION = re.compile(
    r"(?i)(?:(?:now|next|first|finally|ok(?:ay)?|good|great|perfect|excellent)[,!. ]*)*"
    r"(?:$|let me\b|let's\b|i'll\b|i will\b|i'm going to\b|based on my \w+(?: of [\w ]+)?, here"
    r"|i (?:now )?have (?:all|enough|everything|a (?:\w+ ){1,2}(?:understanding|picture|view)))"
)
# SessionStore, or `Session`. Starting with a character class makes the search fast.
_TYPE_NAME = re.compile(
    r"[A-Z](?<!\w.)(?:[a-z0-9]+(?:[A-Z][a-z0-9]+)+\b|(?<=[`.].)[a-z0-9]{3,}(?=[`.]))"
)
_NAME_CHARS = re.compile(r"[A-Za-z0-9_-]")
_FOLDERS_BEFORE = re.compile(r"[\w.@/-]*$")


def is_narration(text: str) -> bool:
    """Tell whether text only says what the agent is about to do."""
    return len(text) < 400 and all(_NARRATION.match(s) for s in _SENTENCE_END.split(text.strip()))


def render(passages: Iterable[Passage], marks: Iterable[str]) -> str:
    """Put passages back together under their headings, each behind its mark."""
    out: list[str] = []
    shown: tuple[str, ...] = ()
    in_list = False
    for passage, mark in zip(passages, marks, strict=True):
        new = [
            h
            for at, h in enumerate(passage.headings)
            if shown[: at + 1] != passage.headings[: at + 1]
        ]
        bullet = _BULLET.match(passage.text)
        at = bullet.end() if bullet else 0
        if out:
            out.append("\n" if bullet and in_list and not new else "\n\n")
        out += [f"{heading}\n" for heading in new]
        own_line = "\n" if mark and is_code(passage.text) else ""
        out.append(passage.text[:at] + mark + own_line + passage.text[at:])
        shown, in_list = passage.headings, bool(bullet)
    return "".join(out)


def is_bullet(text: str) -> bool:
    return bool(_BULLET.match(text))


def is_code(text: str) -> bool:
    return bool(_FENCE.match(text))


def is_file_label(text: str) -> bool:
    """Tell whether text is only something like "File: src/a.py"."""
    return bool(_FILE_LINE.fullmatch(text))


class Splitter:
    """Makes passages for one agent, given the files that it knows."""

    def __init__(self, project: Project, known: Iterable[str], cwd: str = "") -> None:
        self._project = project
        self._cwd = cwd
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in known:
            name = path.rpartition("/")[2]
            self._by_name[name].append(path)
            self._by_stem[re.sub(r"[_-]", "", name.partition(".")[0]).lower()].append(path)

    def split(self, text: str, kind: Kind, moment: int) -> list[Passage]:
        """Split text that has already been scrubbed."""
        text = self._with_short_paths(text)
        folded = self._folded(text)
        names = [name for name in self._by_name if name in folded]
        found: dict[str, list[str]] = {}
        passages = []
        outline = list(_outline(text))
        for at, (headings, lead, block) in enumerate(outline):
            opens_report = kind in ("report", "summary") and at == 0 and len(outline) > 1
            if (kind == "learning" or opens_report) and is_narration(block):
                continue
            for part in (*headings, lead, block):
                if part not in found:
                    found[part] = self._files_in(part, names)
            if found[block] and not lead.endswith(":"):
                lead = ""  # The bullet has its own subject.
            files = dict.fromkeys(f for part in (block, lead, *headings[::-1]) for f in found[part])
            passages.append(Passage(kind, moment, block, headings, tuple(files)))
        return passages

    def _with_short_paths(self, text: str) -> str:
        """Make paths relative: they cost fewer tokens, and point into the reader's checkout."""
        if "/" not in text and "\\" not in text:
            return text
        absolute = (path for path in paths.written_in(text) if paths.is_absolute(path))
        for path in sorted(absolute, key=len, reverse=True)[:500]:
            if name := self._project.relative(path):
                text = text.replace(path, name + "/" * path.endswith("/"))
        return text

    def _folded(self, text: str) -> str:
        text = text.replace("\\", "/")
        return text.lower() if self._project.windows else text

    def _files_in(self, text: str, names: list[str]) -> list[str]:
        folded = self._folded(text)
        files = [path for name in names if name in folded for path in self._named(name, folded)]
        for word in _TYPE_NAME.findall(text):  # `SessionStore` stands for session_store.py
            files += self._by_stem.get(word.lower(), ())
        for word in paths.written_in(text)[:100]:
            word = self._folded(word).removeprefix("./")
            if not any(f"/{path}".endswith(f"/{word}") for path in files):
                bases = dict.fromkeys(("", self._cwd))
                files += filter(None, (self._project.relative(word, base) for base in bases))
        return files

    def _named(self, name: str, text: str) -> Iterator[str]:
        """Yield the known files that a file name in the text can stand for."""
        at = -1
        while (at := text.find(name, at + 1)) >= 0:
            end = at + len(name)
            if _NAME_CHARS.match(text, end) or (at and _NAME_CHARS.match(text, at - 1)):
                continue
            folders = _FOLDERS_BEFORE.search(text[max(at - 200, 0) : at].rpartition(" ")[2])
            written = re.sub(r"^[@./]*/|^@", "", (folders[0] if folders else "") + name)
            yield from (p for p in self._by_name[name] if f"/{p}".endswith(f"/{written}"))


def _outline(text: str) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Yield each block with its headings and, for a bullet, the paragraph that leads its list."""
    trail: list[tuple[int, str]] = []
    lead = ""
    blocks = list(_blocks(text))
    levels = [_level(block) for block in blocks]
    for at, (block, level) in enumerate(zip(blocks, levels, strict=True)):
        follows = is_bullet(block) or is_code(block)
        label_is_spent = at > 0 and not levels[at - 1] and not follows
        depth = level or (_LABEL_LEVEL + 1 if label_is_spent else 99)
        trail = [entry for entry in trail if entry[0] < depth]
        has_body = at + 1 < len(blocks) and (levels[at + 1] or 99) > level
        if level and has_body:
            lead = ""
            if not is_narration(block):
                trail.append((level, block))
            continue
        yield tuple(heading for _, heading in trail), lead if follows else "", block
        if not follows:
            lead = block


def _level(block: str) -> int:
    """Return how deep a heading a block is, or 0 if it is body text."""
    if heading := _HEADING.match(block):
        return len(heading[1])
    if len(block) > _LABEL_CHARS or "\n" in block or _BULLET.match(block):
        return 0
    if _FILE_LINE.fullmatch(block):
        return _LABEL_LEVEL - 1
    if _BOLD_LINE.fullmatch(block):
        return _LABEL_LEVEL
    return _LABEL_LEVEL + 1 if block.endswith(":") else 0


def _blocks(text: str) -> Iterator[str]:
    """Yield headings, paragraphs, fenced code, and bullets with their sub-bullets."""
    groups: list[list[str]] = []
    fence = ""
    ended = True
    for line in text.split("\n"):
        if fence:
            groups[-1].append(line)
            if line.strip().startswith(fence):
                fence, ended = "", True
            continue
        if not line.strip() or _RULE.fullmatch(line):
            ended = True
            continue
        opening = _FENCE.match(line)
        alone = bool(
            _HEADING.match(line) or _BOLD_LINE.fullmatch(line) or _FILE_LINE.fullmatch(line)
        )
        nested = line[0] in " \t" and bool(groups) and bool(_BULLET.match(groups[-1][0]))
        if not nested and (ended or alone or opening or _BULLET.match(line)):
            groups.append([])
        groups[-1].append(line.rstrip())
        fence, ended = opening[1] if opening else "", alone and not nested
    return ("\n".join(group).strip() for group in groups)
