"""Find the values that sentences and tables give to a secret's name."""

import re
from collections.abc import Iterator
from itertools import islice

from .lazy import pattern
from .secret_mentions import CLOSERS, LITERAL, NEAR, VALUE, Mention, judged
from .secret_names import PASSWORD, SECRET
from .secret_values import MIXED, RANDOM, REDACTED, WORDS, Span, is_variable

_LINK = (
    r"(?:\b(?:is|was|are|to|as|of|be|value|default|currently|now|uses?|with)"
    r"|[:=(\u2192\u2014\u2013]|->| -)"
    r"\** ?\**$"
)
_ELSEWHERE = rf"{re.escape(REDACTED)}|\. |\|"
_DIRECT = (
    r" \(?(?:is|was|(?:is )?(?:set|hard-?coded) (?:to|as)|defaults?(?: to)?|falls back to):? \**"
)
_NAMED_AFTER = r"""(?<!\S)["'`][^\s"'`]++["'`] (?:is|as|for) the (?:\w++ ){0,2}$"""
_MENTIONED = (
    rf"""(?<![\w"'`])(?:{LITERAL}|"""
    rf"""(?P<bare>(?=[^\s\d!@]{{0,40}}+\S)[^\s"'`*(|]{{1,200}}+))"""
)


def in_table(name: Mention) -> Iterator[Span]:
    if not (cell := name.match(r"[`*]{0,3}(?: \(\w+\))? {0,40}+(?=\|)")):
        return
    one = rf"\| *+\**(?:{LITERAL}|(?P<bare>[^\s|*]++))\** *+(?=\||\n|\Z)"
    row_end = name.near if len(name.after) < NEAR else name.end + 3 * NEAR
    if not (header := name.match(r".{0,300}+\n[ |:]{1,9}+-[ |:-]++\n")):
        if name.before.endswith("|") and name.after[0] == "|" and name.before[0] != "|":
            return  # Alternatives in a regular expression.
        for found in islice(pattern(one).finditer(name.text, cell.end(), row_end), 3):
            is_value = found.start() == cell.end() and name.word.isupper()
            value = found["quoted"] or found["bare"] or ""
            yield from judged(name, found, WORDS if is_value and not is_variable(value) else MIXED)
        return
    to_column = pattern(
        rf" *+(?:\|[^|\n]*+){{{max(name.before.count('|') - 1, 0)}}}(?=\|)(?!\|[ :]*+--)"
    )
    at = header.end()
    while at and (row := to_column.match(name.text, at)):
        yield from judged(name, pattern(one).match(name.text, row.end()), MIXED)
        at = name.text.find("\n", row.end()) + 1


def in_sentence(name: Mention) -> Iterator[Span]:
    """Find the value in a sentence such as "the secret in app.py is set to `x`"."""
    text, near = name.text, name.near
    if " the " in name.before[-40:] and (found := pattern(_NAMED_AFTER).search(name.before)):
        at = name.end - len(name.word) - len(name.before) + found.start()
        yield from judged(name, pattern(VALUE).match(text, at), MIXED)
    if not pattern(r"[\d\"'`!@\u201c]").search(text, name.end, near):
        return
    start = closers.end() if (closers := name.match(CLOSERS)) else name.end
    for number, found in enumerate(pattern(_MENTIONED).finditer(text, start, near)):
        between = text[start : found.start()]
        if number > 3 or between.count(" ") > 10 or pattern(_ELSEWHERE).search(between):
            return
        is_direct = pattern(_DIRECT).fullmatch(between)
        is_cited = between == " " and found["quote"] in ('"', "'") and name.kind == PASSWORD
        if (is_direct or is_cited) and found["quoted"] and not is_variable(found["quoted"]):
            least = WORDS
        elif name.word.lower().startswith("cred") and (between.endswith("/ ") or ":" in found[0]):
            least = MIXED
        elif is_direct or between == " " or pattern(_LINK).search(between[-12:]):
            is_close = found["quoted"] or is_direct or name.kind == PASSWORD
            least = MIXED if (is_close and name.kind >= SECRET) or is_direct else RANDOM
        else:
            continue
        if not pattern(r"(?i)commit|\bsha\b|\brev|\bid\b").search(between):
            yield from judged(name, pattern(_MENTIONED).match(text, found.start()), least)
