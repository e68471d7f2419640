"""Find what looks like a path in prose. Only the disk, or a list of files, can say what is one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import lazy, limits, paths

_BREAK = r"\s,;\"'`<>|*=\u2013\u2014\u2018-\u201d\u2192\u3001\u3002\uff08\uff09\uff0c\uff1a"
_SIGN = lazy.pattern(r"[/\\{]|\.[A-Za-z]|file\b")
_ABSOLUTE_SIGN = lazy.pattern(r"[/\\](?<![A-Za-z0-9].)")
_DOTTED = lazy.pattern(r"\.[A-Za-z]")
_WORD = lazy.pattern(rf"(?:\{{[\w./, -]{{1,200}}\}}|[^{_BREAK}])++")
_PIECE = lazy.pattern(r"(?:(?<![^\s(\[`'\"*])[A-Za-z]:(?=[\\/]))?(?:[^:#\]]|\](?!\())++")
_PLAIN = lazy.pattern(r"/?[A-Za-z0-9][\w-]*+(?:/|\.(?=[A-Za-z]))[\w./-]*+(?<!\.)", re.ASCII)
_QUOTED = lazy.pattern(r"[`\"']((?:[\w.:/\\-]{1,200}+ ){1,5}+[\w./\\-]{1,200}+)(?=[`\"'])")
_PATH_LIKE = lazy.pattern(r"[/\\]|\.[A-Za-z{]|^[A-Z][a-z]+file$")
_FILE_URL = lazy.pattern(r"\bfile://(?=/)")
_ENDING = lazy.pattern(r"\.\w{1,8}$")
_BRACES = lazy.pattern(r"\{([^{}]*,[^{}]*)\}")
_WRAPPED = lazy.pattern(r"\([^/()]*\)[/.]|\[[^/]*\][/.]|\{[^{}]*\}[/.]")
_FILE_TYPES = (
    "py pyi js jsx mjs cjs ts tsx mts cts go rs java kt kts scala cs cpp cc cxx hpp hh rb php sql "
    "swift dart lua ex exs vue svelte astro html css scss json jsonc yaml yml toml xml md mdx rst "
    "txt sh ps1 bat ini cfg gradle proto graphql tf prisma ipynb csproj properties"
)
# These are also common names of fields, as in `process.env`.
_DOUBTFUL_TYPES = "c h m r env lock log conf csv svg png"
_TYPES = dict.fromkeys(_FILE_TYPES.split(), True) | dict.fromkeys(_DOUBTFUL_TYPES.split(), False)


class Spot(NamedTuple):
    start: int
    end: int
    word: str


def spots(text: str) -> Iterator[Spot]:
    """Yield each word that could be a path, without the punctuation and position around it."""
    if "/" in text or "\\" in text or "{" in text or "file" in text or _DOTTED.search(text):
        return _spots_near(_SIGN, text)
    return iter(())


def absolute_spots(text: str) -> list[Spot]:
    """Return the absolute paths, with and without spaces, in order."""
    if not (("/" in text or "\\" in text) and _ABSOLUTE_SIGN.search(text)):
        return []
    found = (*quoted(text), *_spots_near(_ABSOLUTE_SIGN, text))
    return sorted(spot for spot in found if paths.is_absolute(spot.word))


def _spots_near(signs: re.Pattern[str], text: str) -> Iterator[Spot]:
    """Most prose has no path, so jump from sign to sign."""
    done = 0
    while sign := signs.search(text, done):
        begin = max(text.rfind(" ", done, sign.start()) + 1, done)
        for word in _WORD.finditer(text, begin):
            done = word.end()
            if len(word[0]) <= limits.PATH_CHARS and "://" not in word[0]:
                yield from _spots_in(text, *word.span())
            elif len(word[0]) <= limits.PATH_CHARS and (url := _FILE_URL.search(word[0])):
                yield from _spots_in(text, word.start() + url.end(), word.end())
            if done > sign.start():
                break
        done = max(done, sign.end())


def quoted(text: str) -> Iterator[Spot]:
    """Yield quoted words that could together be a path with spaces in it."""
    has_quotes = "`" in text or '"' in text or "'" in text
    for match in _QUOTED.finditer(text) if has_quotes else ():
        if _ENDING.search(match[1]):
            yield Spot(*match.span(1), match[1])


def readings(word: str) -> list[str]:
    """Return the paths that `src/{a,b}.ts` or `a.ts/b.ts` stands for, or else just the word."""
    if braces := _BRACES.search(word):
        before, after = word[: braces.start()], word[braces.end() :]
        return [before + choice.strip() + after for choice in braces[1].split(",")]
    found, segments = [], []
    for segment in re.split(r"[/+&]", word):
        segments.append(segment)
        if is_surely_file(segment):
            found.append("/".join(segments))
            segments = []
    return found if len(found) > 1 else [word]


def paths_in(text: str) -> list[str]:
    """Return whatever looks like a path, in order."""
    found = [spot.word for spot in quoted(text)]
    for spot in spots(text):
        found += (spot.word, *readings(spot.word))
    return list(dict.fromkeys(found))


def has_file_type(word: str) -> bool:
    return "." in word and word.rpartition(".")[2].lower() in _TYPES


def is_surely_file(word: str) -> bool:
    stem, _, ending = word.rpartition(".")
    if not stem.rpartition("/")[2] or ending.lower() not in _TYPES:
        return False
    is_product = ending == "js" and all(part.istitle() for part in stem.split("/"))  # Node.js
    return not is_product and (_TYPES[ending.lower()] or "/" in stem)


def _spots_in(text: str, begin: int, end: int) -> Iterator[Spot]:
    if _PLAIN.fullmatch(text, begin, end):  # as most paths are
        yield Spot(begin, end, text[begin:end])
        return
    for piece in _PIECE.finditer(text, begin, end):
        spans = [piece.span()]
        if not piece[0].isascii():  # Chinese and Japanese put no space around a path.
            runs = re.finditer(r"[!-~]++", piece[0])
            spans += ((piece.start() + run.start(), piece.start() + run.end()) for run in runs)
        for span in spans:
            spot = _unwrapped(text, *span)
            if _PATH_LIKE.search(spot.word) and spot.word.strip("./\\"):
                yield spot


def _unwrapped(text: str, start: int, end: int) -> Spot:
    # Brackets inside a path stay: app/(shop)/[id]/page.tsx.
    word = text[start:end].rstrip(".!?)]}~")
    if ".{" in word and text.startswith("}", start + len(word)):
        word += "}"  # limits.{ts,js}
    if word.endswith("(") and "/" not in word:
        return Spot(start, start, "")  # a call, such as `response.json()`
    for _ in range(4):
        emphasis = word.startswith("_") and word.endswith("_")
        if emphasis or (word.startswith(("(", "[", "{", "~~")) and not _WRAPPED.match(word)):
            start, word = start + 1, word[1 : -1 if emphasis else None].rstrip(".)]")
    if word.count("(") > word.count(")"):
        before, _, after = word.rpartition("(")
        start, word = (start + len(before) + 1, after) if has_file_type(after) else (start, before)
    return Spot(start, start + len(word), word)
