"""Split text into stemmed search terms."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

from .display import split_case

_LONGEST = 40
# For `bytes.translate`: turns ASCII punctuation, except the underscore, into spaces.
_ASCII_SPACES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) == "_" else 32 for b in range(256))
# Thai, katakana, Chinese characters and Korean. Words in these are taken two characters at a time.
_PAIRED = "\u0e00-\u0e7f\u30a0-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_HIRAGANA = "\u3040-\u309f"  # Japanese writes its grammar in these, so they separate words.
# Snowball has a stemmer for the main language of each of these scripts.
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}


def terms(text: str) -> list[str]:
    """Return a text's terms, in order and with repeats."""
    return list(chain.from_iterable(map(terms_of_word, words(text))))


def words(text: str) -> list[str]:
    text = text.encode(errors="replace").translate(_ASCII_SPACES).decode()
    found = text.split()
    if text.isascii():
        return found
    return [part for word in found for part in ([word] if word.isascii() else _split(word))]


@lru_cache(50_000)
def terms_of_word(word: str) -> tuple[str, ...]:
    """Return a word's stem. `refreshToken` gives the stems of its parts, and then of the whole."""
    language = "english"
    if not word.isascii():
        language = _STEMMERS.get(unicodedata.name(word[0], "?").split()[0], language)
        letters = unicodedata.normalize("NFD", word[: 3 * _LONGEST])
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    if len(word) >= 3 * _LONGEST:
        return ()
    parts = split_case(word).replace("_", " ").lower().split()
    parts += ["".join(parts)] if len(parts) > 1 else []
    # A stemmer must not be shared between threads, and is cheap to make.
    return tuple(stem[:_LONGEST] for stem in Stemmer.Stemmer(language, 0).stemWords(parts))


@lru_cache(10_000)
def _split(word: str) -> list[str]:
    """Split a word that is not plain ASCII at its punctuation, and where its script changes."""
    word = unicodedata.normalize("NFC", word)
    word = "".join(c if c == "_" or unicodedata.category(c)[0] in "LMN" else " " for c in word)
    if max(word) < "\u0e00":  # The pattern below is slow to compile.
        return word.split()
    found = []
    for paired, other in re.findall(rf"([{_PAIRED}]++)|([^ {_PAIRED}{_HIRAGANA}]++)", word):
        found += [other] if other else [paired[at : at + 2] for at in range(len(paired) - 1 or 1)]
    return found
