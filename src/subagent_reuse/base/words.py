"""Reduce text to the terms by which it is searched."""

import re
import threading
import unicodedata
from itertools import chain

import Stemmer

from .text import split_case

# Scripts without spaces are taken a character and a pair at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_ONLY_WORDS = {code: code if chr(code).isalnum() or code == ord("_") else 32 for code in range(128)}
_LONGEST = 40
_MOST_REMEMBERED = 30_000
_STOP_WORDS = frozenset(
    """a about after all also an and any are as at be been before but by can could did do does each
    for from had has have how i if in into is it its me my of on or our should so some than that
    the their them then there these they this to us was we were what when where whether which while
    who why will with would you your
    ada adalah akan apa apakah atau bagaimana dalam dan dari dengan di ini itu juga ke mana pada
    saya sudah untuk yang""".split()  # noqa: SIM905
)

_remembered: dict[str, tuple[str, ...]] = {}
_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """Return distinct stems, in order. `refreshToken` gives its parts, and the parts joined."""
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    known, words = _remembered.get, dict.fromkeys(_words(text))
    found = [_terms_of(word) if (own := known(word)) is None else own for word in words]
    return list(dict.fromkeys(chain(*found)))


def concepts(text: str) -> list[tuple[str, ...]]:
    """Return the terms of each word that has any. Of several, the last is the word as a whole."""
    found: list[tuple[str, ...]] = []
    for word in _words(text):
        own = _terms_of(word)
        if _is_unspaced(word):
            found += ((term,) for term in own if len(term) == min(len(word), 2))
        elif own:
            found.append(own)
    return found


def _words(text: str) -> list[str]:
    if text.isascii():
        return text.translate(_ONLY_WORDS).split()
    text = unicodedata.normalize("NFC", text)
    found = re.findall(r"\w++", text)
    if all(word.isascii() or max(word) < "\u0900" for word in found):
        return found
    # Compiled only when needed: the ranges make that slow.
    word = rf"[{_UNSPACED}]++|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])++"
    return re.findall(word, text)


def _is_unspaced(word: str) -> bool:
    return word[0] >= "\u0e00" and bool(re.match(f"[{_UNSPACED}]", word))


def _terms_of(word: str) -> tuple[str, ...]:
    if _is_unspaced(word):
        return (*word, *(word[at : at + 2] for at in range(len(word) - 1)))
    if len(word) > 3 * _LONGEST:
        return ()
    plain = word
    if not word.isascii():
        letters = unicodedata.normalize("NFD", word)
        plain = "".join(c for c in letters if not "\u0300" <= c <= "\u036f")
    parts = split_case(plain).replace("_", " ").lower().split()
    kept = [part for part in parts if part not in _STOP_WORDS]
    if len(parts) > 1:
        kept.append("".join(parts))
    with _stemming:
        found = tuple(stem[:_LONGEST] for stem in _stemmer.stemWords(kept))
    _remembered[word] = found
    return found
