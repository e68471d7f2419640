"""Judge from a value's own characters whether it looks like a secret."""

import re
from collections.abc import Iterator
from functools import lru_cache

# Each letter, and the letters that often follow it in the words of Python's standard library.
_FOLLOWERS = """a:bcdfgiklmnprstuvwy b:aeilorsu c:acehiklorstu d:adeilorsu e:abcdefgilmnopqrstvwxy
f:aefilorstuy g:aeghilnorsu h:aeiort i:abcdefglmnoprstvxz j:aeosu k:aeisu l:acdeilopstuy m:abeimopsu
n:acdefgiklnopstuv o:abcdfgiklmnoprstuvw p:aehiloprstuy q:u r:acdefgiklmnoprstuvy s:acehiklmopstuy
t:acefhilmoprstuy u:abcefgilmnprst v:aeio w:aehinors x:ceipt y:anpst z:e"""
_USUAL_PAIRS = {(row[0], letter) for row in _FOLLOWERS.split() for letter in row[2:]}
# About 75% of adjacent character pairs are unusual in a generated key, and 20% in an identifier.
_UNUSUAL_SHARE = 0.42
_LEAST_UNUSUAL = 9

# Maps each byte that can occur in a key to "x", so that a fast literal search finds long runs.
_MASK = bytes(
    ord("x" if byte < 128 and (chr(byte).isalnum() or chr(byte) in "+/_-!@#$%^&*") else " ")
    for byte in range(256)
)
_LONG_RUN = b"x" * 16 + b"x*"

# Generated, but not secret: a UUID, a hash or a part of one, or the id of an agent, a message or
# a tool call. `register_agent` makes ids of "r" and 16 hex digits. Longer hex after a prefix, as
# in `key-` and 32 digits, is a provider's key.
_PUBLIC_ID = r"""(?x: (?<![^\W_]) (?i:
    [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | (?:0x|r)?[0-9a-f]{7,31} | (?<!_)[0-9a-f]{40}
  | (?<![_-])(?:0x)?(?:[0-9a-f]{32}){1,4}(?!-us\d) | (?:sha\d+|md5)[-_][\w+/-]{20,200}
  | (?:(?:srv)?toolu|msg|ses|call|req|resp|prt|fc|rs|run|thread|agent|chatcmpl)[_-]\w{8,80}
) (?![^\W_]) )"""
# Nearly every long run is a name or a path of plain words, which this rules out quickly.
_PLAIN_WORDS = r"(?:[A-Z]?[a-z]{2,12}+(?![a-z])|[A-Z]{2,12}+(?![^\W_])|[\W_])*+"
# Long hex is usually a hash in prose, but a key in a string literal or a URL's query, unless its
# line says that it is a hash or an id.
_HEX_LITERAL = r"""(?i)(?:(?<=["'])|(?<=\w=))(?:0x)?[0-9a-f]{24,}+(?![\w/.-])"""
_HASH_WORD = (
    r"(?i:hash|sha|md5|sum\b|digest|commit|\brev|\bref\b|etag|uuid|\bgit|\bid\b|_id\b)|[a-z]Id\b"
)
_PATH = r"/[A-Z]?[a-z_-]+/|(?:[a-z_-]+/){2}"
_EXTENSION = r"\.[a-z][a-z0-9]{0,4}(?![\w-])"
# These providers' prefixes mark a key even if the rest of it does not look random.
_PROVIDER_KEY = (
    r"(?<![^\W_])(?:(?:sk-|[sr]k_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|hf_|npm_"
    r"|pul-)(?=[\w-]{0,40}?(?:\d|[a-zA-Z]{16}))[\w-]{12,}|A[KS]IA[0-9A-Z]{16}\b)"
)
_NOT_A_VALUE = r"""(?x)
    \[redacted | [\W_]*$ | .{0,15}(?:\.\.\.|…)$ | <.*>$ | \[.*\]$ | .*[(\[]$      # Placeholders
  | (?i: (?:\w+[-_])?(?:your[a-z_ -]*|[x*•]{3}[x*•_-]*)$ )
  | [\w :-]{0,20}(?:[$\#]?\{[\w.]*\}|[$\#{]\{|\$\() | .*\{[\w.]+![ra]             # Templates
  | \{[a-z_.]*(?:pass|pw|token|secret|key)\w*$ | \$env: | %\w+%$                  # Variables
  | \$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+)(?:$|[-/:.\[]) | (?:[a-z.]+\.)?(?:[A-Z]+\d{0,3}_)+[A-Z]+$
  | \w+:// | [.~]*/[a-z.][\w.-]*(?:/|$) | [\w.+-]+@[a-z-]+\.[a-z.]{2,}$           # Addresses
  | (?:[a-z@.-]+/)+[a-z-]*$ | [^\s=]*\.[a-z]{1,5}[:\#]L?\d[\d,:L\u2013-]*$        # Files
  | \S*\.(?:[jt]sx?|py|rs|go|sql|md|txt|json|ya?ml|toml|env|pem|key|db|com|io|internal|local)$
  | [v^~]?\d+(?:[.\u2013-]\d{1,4})+$ | \^.*\$$                     # Versions, dates, patterns
  | (?i: true|false|yes|off|null|nil|none|undefined|empty|str|string|text|int|bool|bytes|any
      | required|optional|missing|include|same-origin|bearer|basic|bcrypt|hashed|await|new
      | password|secret|(?:(?:access|refresh|auth|api)_?)?(?:token|key) )\??$     # Keywords
  | (?=[A-Z][a-z]+[ ]|.*(?i:password|token))\D*[ ]\D*(?:\d+\D*)?$                 # Messages
"""
# Digits that belong to a technical term or a quantity: sha256, u32, v2, 15m.
_TERM = r"""(?xi)
    (?:sha|md|aes|rsa|[hre]s|utf|base|oauth|argon|pbkdf|int|float|ed|pkcs|ipv|sqlite
      |python|gpt|latin) -?(?:[1-68]|16|32|64|128|256|384|448|512|25519)(?!\d)
  | (?<![^\W_]) (?: [a-z]\d{1,3} | 2fa | i18n | k8s | e2e | auth0
      | \d+-?(?:[a-z]{1,2}|min|days?|bits?|bytes?|digits?|char[a-z]*) ) (?![^\W_])
"""
_CODE = r"""(?x) [&*!@$(]* (?:
    [A-Za-z_]+\d?(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+[!?)]*(?:$|[(\[<])      # data.access_token
  | [A-Za-z_]\w*!?[(\[<{](?:\D*$|.*[)\]>}]$|\d+$) | [a-z_]+=\d{1,4}$       # get(user), min=8
  | (?=\w*(?:_|[a-z][A-Z]))(?i:[a-z_]*(?:pass|pwd|token|secret|key|hash)[a-z_]*)$  # newPassword
)"""


def find_random(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each long random value that is not a hash, an id or a path."""
    # Encoding with "replace" gives one byte for each character, which keeps the offsets.
    for run in re.finditer(_LONG_RUN, text.encode("ascii", "replace").translate(_MASK)):
        start, end = run.span()
        word = text[start:end]
        if re.fullmatch(_PLAIN_WORDS, word):
            continue
        around = text[max(start - 100, 0) : start].rpartition("\n")[2]
        around += text[end : end + 100].partition("\n")[0]
        if re.compile(_HEX_LITERAL).match(text, start) and not re.search(_HASH_WORD, around):
            yield start, end
        for key in re.finditer(_PROVIDER_KEY, word):
            yield start + key.start(), start + key.end()
        word = re.sub(_PUBLIC_ID + "|%[0-9A-F]{2}", "-", word)
        parts = [word, *re.findall(r"[^\W_]{20,}", word)]
        if not (re.search("[0-9a-f]{32}", word) or any(map(is_random, parts))):
            continue
        is_in_url = re.search(r"://\S*$", text[max(start - 100, 0) : start + 2])
        is_path = re.match(_PATH, word) or re.match(_EXTENSION, text[end : end + 7])
        if is_in_url or not is_path:
            # Keep Markdown's asterisks, and the end of a URL's host and its folders.
            kept = re.match(r"\**(?:[a-z]{2,}/)*", text[start:end])
            yield start + (kept.end() if kept else 0), start + len(text[start:end].rstrip("*"))


def is_random(value: str) -> bool:
    """Tell whether a value looks generated, by how many adjacent character pairs are unusual."""
    if len(value) <= _LEAST_UNUSUAL:
        return False
    parts = re.split(r"[\s./_+-]", value[:400].strip("*"))
    unusual = [flag for part in parts for flag in map(_is_unusual, part, part[1:])]
    return sum(unusual) >= max(_LEAST_UNUSUAL, _UNUSUAL_SHARE * len(unusual))


@lru_cache(maxsize=8192)
def _is_unusual(first: str, second: str) -> bool:
    if first.isalpha() and second.isalpha():
        changes_case = first.islower() and second.isupper()
        return changes_case or (first.lower(), second.lower()) not in _USUAL_PAIRS
    return first.isalnum() != second.isalnum() or first.isdigit() != second.isdigit()


def is_code(value: str) -> bool:
    """Tell whether an unquoted value is an expression or the name of a variable."""
    return bool(re.match(_CODE, value)) and not any(map(is_random, re.findall(r"\w+", value)))


def is_value(value: str) -> bool:
    """Accept anything that could be a secret, even a plain word such as `swordfish`."""
    return len(value) >= 3 and not re.match(_NOT_A_VALUE, value)


def is_password(value: str) -> bool:
    """Accept letters mixed with digits or symbols, such as `hunter2`, and long numbers."""
    mixed = r"(?=.*[^\W\d_])(?=.*(?:\d|\w[!@#$%^&*]+\w)).{5}|\d{6,}$"
    if value.isalpha():
        return is_random(value) and is_value(value)
    is_mixed = re.match(mixed, value) and re.match(mixed, re.sub(_TERM, "", value))
    return bool(is_mixed or is_random(value)) and is_value(value)


def is_password_not_id(value: str) -> bool:
    """Like `is_password`, but reject ids and commit hashes.

    Hex of 32 or 64 digits is still accepted, because it is often a key.
    """
    could_be_id = not value.isdigit() and len(value) not in (32, 64)
    return is_password(value) and not (could_be_id and re.fullmatch(_PUBLIC_ID, value))


def is_password_or_long(value: str) -> bool:
    """Accept a password, or a long value that is not a name or a sentence."""
    is_long_word = re.match(r"(?![a-zA-Z]*[a-z][A-Z])\w[^\s_]{11,}$", value)
    return is_value(value) if is_long_word else is_password(value)


def is_key(value: str) -> bool:
    """Accept a generated value, even one that could be a hash or a UUID."""
    return bool(re.match(r"(?i)(?:0x)?[0-9a-f-]{16,}$", value) or is_random(value))
