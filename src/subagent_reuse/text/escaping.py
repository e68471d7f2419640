"""Keep stored text from posing as instructions when it reaches a model.

A briefing is wrapped in <prior-work> tags. Inside them, and in a tool's result, anything that a
model could read as one of these tags or as one of the client's own is escaped.
"""

import re
import unicodedata
from collections.abc import Callable
from hashlib import sha256

from .display import printable

OPEN, CLOSE = "<prior-work>", "</prior-work>"

_BRACKET = "[<\uff1c\ufe64\u2039\u2329\u3008\u27e8\u276c\u276e\u2770\u02c2\u1438\u29fc]"
_TAG_CHARS = 80
# The client keeps gaining new tags, so match their usual form: lower-case words joined by - or _.
_JOINED = r"/?[a-z][a-z0-9]*+(?:[-_][a-z0-9]++)++(?: ?/?>| [\w-]++ ?=|$)"
_CLIENTS = (
    r"priorwork|system(?:reminder|message|prompt|warning|instruction)|tasknotification|antml"
    r"|function(?:call|result)|tool(?:use|call|result|response)|(?:local)?command(?:name|message"
    r"|args|std|caveat|contents)|bash(?:input|std)|userprompt|teammatemessage|im(?:start|end)"
)
_ONE_WORD = (
    r"(?:system|human|assistant|user|invoke|parameter|functions?|result|output|error|status"
    r"|thinking|instructions?|command|stdout|stderr|usage)(?: ?/?>| [\w-]++ ?=)"
)
_BLANK = "\u115f\u1160\u2800"  # Invisible, but not format characters.
# Cyrillic and Greek letters, slashes and brackets that pass for ASCII.
_ALIKE = str.maketrans(
    "\u0430\u0441\u0435\u0456\u043a\u043c\u043e\u0440\u0455\u0442\u0443\u03bf\u03b9\u03c1\u0131"
    "\u2044\u2215\u29f8\u203a\u3009\u27e9\u276d\u276f\u2771\u02c3\u1433\u29fd\u2010\u2013",
    "aceikmopstyoipi///>>>>>>>>>--",
    _BLANK,
)


def wrap(body: str) -> str:
    """Wrap text in <prior-work> tags, escaped so it cannot close them or forge a client's tag."""
    return f"{OPEN}\n{_escaped(printable(body), lambda _: '&lt;')}\n{CLOSE}"


def inert_json(encoded: str, *, is_parsed: bool = False) -> str:
    """Escape anything in JSON that a model could mistake for one of the client's tags.

    Unicode escapes are used, so the JSON keeps its value. A client that parses the JSON before the
    model sees it (`is_parsed`) would undo those, and gets `&lt;` instead.
    """
    if is_parsed:
        return _escaped(encoded, lambda _: "&lt;")
    return _escaped(encoded, lambda bracket: f"\\u{ord(bracket):04x}")


def _escaped(text: str, escape: Callable[[str], str]) -> str:
    first, *rest = re.split(f"({_BRACKET})", text)
    pieces = [first]
    for bracket, after in zip(rest[::2], rest[1::2], strict=True):
        pieces += [escape(bracket) if _is_markup(after, pieces[-1][-1:]) else bracket, after]
    return "".join(pieces)


def has_briefing(prompt: str) -> bool:
    start = prompt.find(OPEN)
    return start >= 0 and prompt.find(CLOSE, start) >= 0


def strip(prompt: str) -> str:
    first, *rest = prompt.split(OPEN)
    kept = [first]
    for piece in rest:
        _, closed, after = piece.partition(CLOSE)
        if closed:
            kept[-1] = kept[-1].rstrip()
        kept.append(after if closed else OPEN + piece)
    return "".join(kept)


def prompt_hash(prompt: str) -> str:
    """Hash a prompt without its briefing, so that it can be matched without being stored."""
    return sha256(strip(prompt).strip().encode(errors="replace")).hexdigest()[:24]


def briefing_hash(text: str) -> str:
    """Hash the briefing in a text, or return "" if there is none."""
    body = text.rpartition(OPEN)[2].partition(CLOSE)[0].strip() if has_briefing(text) else ""
    return body and sha256(body.encode(errors="replace")).hexdigest()[:16]


def _is_markup(after: str, before: str) -> bool:
    """Tell whether a model could read the text after an opening bracket as a client's tag.

    Padding, invisible characters and look-alike letters do not disguise a tag.
    """
    seen = after if after.isascii() else _visible(after)
    tag = " ".join(seen.split())[:_TAG_CHARS].replace("/ ", "/")
    if len(tag) < 3:
        return False
    lowered = tag.lower()
    is_type = before.isalnum() and not tag.startswith("/")  # Vec<ToolResult>, vector<size_t>
    if is_type and re.match(r"[A-Z][a-z]+[A-Za-z]*[>,]|\w+_t>", tag):
        return bool(re.match("priorwork|systemreminder", lowered))
    if re.match(_CLIENTS, re.sub(r"[\W_]+", "", lowered.partition(">")[0])):
        # `a < toolResults.length` is a comparison.
        return not (after.startswith(" ") and re.match(r"[a-z]+[A-Z]\w*+(?! ?>)", tag))
    is_component = re.match("/?[A-Z][a-z]", tag) and not re.match("/?(System|Human|Assist)", tag)
    if not is_component and re.match(f"/?{_ONE_WORD}", lowered):
        return True
    return bool(re.match(_JOINED, lowered)) and (">" in tag or not after.startswith(" "))


def _visible(text: str) -> str:
    hidden = ("Cf", "Mn", "Me", "Cn", "Co")
    # Normalise one character at a time: a long run of accents would take quadratic time.
    kept = "".join(unicodedata.normalize("NFKD", char) for char in text if char != "\ufffd")
    return "".join(c for c in kept if unicodedata.category(c) not in hidden).translate(_ALIKE)
