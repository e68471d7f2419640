"""Find possible paths and code identifiers in prose, in any human language.

Only the project's files can say whether a word really is a path.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .. import limits

# A word ends at white space, quotes and most punctuation. Brackets can be part of a path.
_BREAK = r"\s,;\"'`<>|*=\u2013\u2014\u2018-\u201d\u2192\u3001\u3002\uff08\uff09\uff0c\uff1a"
_WORD = re.compile(rf"(?:\{{[\w./, -]{{1,200}}\}}|[^{_BREAK}])++")
_PATH_SIGN = re.compile(r"[/\\]|\.[A-Za-z{]|[a-z]file\b")
# Within a word, a colon, a `#` or the `](` of a link ends a path. The colon of a drive does not.
_PIECE = re.compile(r"(?:(?<![^\s(\[`'\"*])[A-Za-z]:(?=[\\/]))?(?:[^:#\]]|\](?!\())++")
_QUOTED = re.compile(r"[`\"']((?:[\w.:/\\-]{1,200}+ ){1,5}+[\w./\\-]{1,200}+)(?=[`\"'])")
_BRACKETED_NAME = re.compile(r"\([^/()]*\)[/.]|\[[^/]*\][/.]|\{[^{}]*\}[/.]")
_CITED = re.compile(r"[`*]{0,2}(?::|#L)(\d{1,9}(?:[-\u2013,]L?\d{1,9}){0,50})")
_PLAIN_NAME = re.compile(r"(?<=`)[\w-]++(?=`)|(?<![\w./\\-])[\w-]++(?=:\d)")
_IDENTIFIER = re.compile(r"[\w-]++")
# A word with one of these extensions counts as a file name even if the project has no such files.
_COMMON_TYPES = "json yaml yml toml xml ini md txt csv sql sh html css js ts tsx py"


class Mention(NamedTuple):
    start: int
    end: int
    path: str


@lru_cache(16)  # Checking a finding asks several times in a row.
def mentions(text: str) -> tuple[Mention, ...]:
    """Return each word that could be a path, without the punctuation and line numbers around it."""
    return tuple(_find_mentions(text))


def _find_mentions(text: str) -> Iterator[Mention]:
    for match in _QUOTED.finditer(text):  # A path with spaces is recognised only in quotes.
        if extension(match[1]):
            yield Mention(*match.span(1), match[1])
    for word in _WORD.finditer(text):
        if len(word[0]) > limits.PATH_CHARS or not _PATH_SIGN.search(word[0]):
            continue
        before, is_url, _ = word[0].partition("://")
        if is_url and not before.endswith("file"):
            continue
        start = word.start() + (len(before) + len(is_url) if is_url else 0)
        for piece in _PIECE.finditer(text, start, word.end()):
            yield from _mentions_in(text, *piece.span())


def plain_names(text: str) -> Iterator[Mention]:
    """Yield words in backticks or before a line number, which can be a file such as `LICENSE`."""
    words = (word for word in _PLAIN_NAME.finditer(text) if not _PATH_SIGN.search(word[0]))
    return (Mention(*word.span(), word[0]) for word in words)


def paths_in(text: str) -> list[str]:
    """Return whatever looks like a path, in order."""
    return list(dict.fromkeys(mention.path for mention in mentions(text)))


def cited_lines(text: str, mention: Mention) -> list[tuple[int, int]]:
    """Return the first and last line of each range in `a.py:3-9,12` or `a.py#L3-L9`."""
    cited = _CITED.match(text, mention.end)
    ranges = (re.findall(r"\d+", part) for part in cited[1].split(",")) if cited else ()
    return [(int(numbers[0]), int(numbers[-1])) for numbers in ranges]


def code_names(text: str, paths: list[Mention]) -> dict[str, str]:
    """Return identifiers in backticks, in camelCase or snake_case, or followed by `()`.

    The keys are in the form of `comparable`. Backticks around one of `paths` do not count.
    """
    in_paths = {at for path in paths for at in range(path.start, path.end)}
    quoted = re.finditer(r"(?<!`)`[^`\n]++`(?!`)", text)
    in_backticks = {at for span in quoted for at in range(*span.span())} - in_paths
    names = {}
    for word in _IDENTIFIER.finditer(text):
        name = word[0].strip("-_")
        if word.start() in in_backticks or text.startswith("()", word.end()):
            names[comparable(name)] = name
        elif re.search(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_[^\W_]", name):
            # Chinese and Japanese put no space around a name, and German joins it on with a dash.
            parts = re.findall(r"\w++", name, re.ASCII)
            names |= {comparable(p): p for p in parts if "_" in p or not p[1:].islower()}
    return {key: name for key, name in names.items() if len(key) > 1 and not key.isdigit()}


def identifiers(code: str) -> set[str]:
    """Return every identifier in some text, in the form of `comparable`."""
    words = set(_IDENTIFIER.findall(code))
    # `price-tag` is one name, but `a-b` can be a subtraction, so keep the whole and its parts.
    joined = (word for word in words if "-" in word)
    return set(map(comparable, words.union(*(word.split("-") for word in joined))))


def comparable(name: str) -> str:
    """Make `PriceTag`, `price_tag` and `price-tag` equal."""
    return name.replace("_", "").replace("-", "").lower()


def extension(path: str) -> str:
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    is_one = stem and ending.isascii() and ending.isalnum() and ending[0].isalpha()
    return ending.lower() if is_one else ""


def has_common_type(path: str) -> bool:
    return extension(path) in _COMMON_TYPES.split()


def _mentions_in(text: str, start: int, end: int) -> Iterator[Mention]:
    spans = [(start, end)]
    if not text[start:end].isascii():  # Chinese and Japanese put no space around a path.
        runs = re.finditer(r"[!-~]++", text[start:end])
        spans += ((start + run.start(), start + run.end()) for run in runs)
    for span in spans:
        mention = _without_punctuation(text, *span)
        if _PATH_SIGN.search(mention.path) and mention.path.strip("./\\"):
            yield from (mention._replace(path=path) for path in _expanded(mention.path))


def _without_punctuation(text: str, start: int, end: int) -> Mention:
    word = text[start:end].rstrip(".!?)]}~")
    if ".{" in word and text.startswith("}", start + len(word)):
        word += "}"  # limits.{ts,js}
    for _ in range(4):  # Brackets inside a path stay: app/(shop)/[id]/page.tsx.
        is_emphasis = word.startswith("_") and word.endswith("_")
        is_bracket = word.startswith(("(", "[", "{", "~~")) and not _BRACKETED_NAME.match(word)
        if is_emphasis or is_bracket:
            start, word = start + 1, word[1 : -1 if is_emphasis else None].rstrip(".)]")
    if word.count("(") > word.count(")"):  # `res.json(` is a call; `load(a.json` has a path.
        before, _, after = word.rpartition("(")
        if extension(after) or "/" not in before:
            start, word = start + len(before) + 1, after
        else:
            word = before
    return Mention(start, start + len(word), word)


def _expanded(word: str) -> list[str]:
    """Return the paths that `src/{a,b}.ts`, `a.ts/b.ts` or `%5Bid%5D.ts` can stand for."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", word):
        before, after = word[: braces.start()], word[braces.end() :]
        return [before + choice.strip() + after for choice in braces[1].split(",")]
    if "%" in word:
        from urllib.parse import unquote  # Slow to import, and seldom needed.

        return [unquote(word)]
    if head := re.match(r"[^.]*+\.[A-Za-z]\w*+(?=-[^./]++$)", word):  # German: `a.py-Datei`
        return [word, head[0]]
    parts = re.sub(r"(\w\.[A-Za-z]\w*+)[/+&]", "\\1\0", word).split("\0")
    return [word, *parts] if len(parts) > 1 and all(map(extension, parts)) else [word]
