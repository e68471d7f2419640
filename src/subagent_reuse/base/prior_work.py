"""The tags around what the hook adds to a prompt."""

import re
from hashlib import sha256

OPEN, CLOSE = "<prior-work>", "</prior-work>"

_BLOCK = re.compile(rf"\s*{OPEN}(?:(?!{OPEN}).)*?{CLOSE}", re.S)
_TAG_START = re.compile(r"(?i)<(?=[\s/]*(?:prior[\W_]?work|system[\W_]?reminder))")


def wrap(body: str) -> str:
    """Enclose text, which can then neither close the tags nor pose as the client's own."""
    return f"{OPEN}\n{_TAG_START.sub('&lt;', body)}\n{CLOSE}"


def is_in(prompt: str) -> bool:
    return OPEN in prompt and bool(_BLOCK.search(prompt))


def strip(prompt: str) -> str:
    return _BLOCK.sub("", prompt) if OPEN in prompt else prompt


def prompt_key(prompt: str) -> str:
    """Identify a prompt, with or without its briefing, without keeping it."""
    return sha256(strip(prompt).strip().encode(errors="replace")).hexdigest()[:24]
