"""Remove secrets from text before it is stored."""

import re

from .text import printable

REDACTED = "[redacted]"

# Each rule has hints, one of which must be in the lower-cased text: most text then costs no
# regex pass. The group `secret` is what goes.
_RULES = [
    (hints, re.compile(pattern))
    for hints, pattern in [
        (
            ("private key",),
            r"(?s)(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
            r"(?:.{0,20000}?-----END [A-Z ]*-----|[\w\s+/=\\:,-]*))",
        ),
        (("://",), r"://[^\s:/@]{0,200}:(?P<secret>[^\s/]{1,500})@"),
        (("://",), r"://(?P<secret>[\w-]{20,500})@"),
        (
            ("bearer",),
            r"(?i)\bbearer\s+(?P<secret>(?=[\w.~+/-]{0,99}\d|[\w.~+/-]{16})[\w.~+/=-]{6,})",
        ),
        (
            ("authorization",),
            r"(?i)authorization\W{1,5}(?:basic|token|bearer) (?P<secret>[\w.~+/=-]+)",
        ),
        (("hooks.slack",), r"hooks\.slack\.com/services/(?P<secret>[\w/]+)"),
        (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
        (("akia", "asia"), r"\b(?P<secret>A[KS]IA[0-9A-Z]{16})\b"),
        (
            ("sk-", "k_live_", "k_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
            r"\b(?P<secret>(?:sk-|[sr]k_live_|[sr]k_test_|whsec_|gh[pousr]_)[\w-]{16,})",
        ),
        (
            ("github_pat_", "glpat-", "xox", "aiza", "pypi-"),
            r"\b(?P<secret>(?:github_pat_|glpat-|xox[a-z]-|AIza|pypi-Ag)[\w-]{10,})",
        ),
        (("npm_", "hf_"), r"\b(?P<secret>(?:npm|hf)_[A-Za-z0-9]{30,})"),
        (("--",), r"--(?:password|token|api-key|secret) (?P<secret>(?=\S{0,99}\d)[^\s`'\"]{4,})"),
    ]
]

_NAME_HINTS = ("key", "secret", "token", "pass", "pwd", "credential")
_ASSIGNMENT = re.compile(
    r"""(?ix)
    (?P<name>(?:api|access|private|signing|encryption|master|account|auth)[_ -]?key|_key\b
        |secret|token(?![a-z])|passw(?:or)?d|passphrase|_pass\b|_pwd\b|credentials?)
    (?:[_-][\w-]{1,30}|key)? \\?["'`*]{0,3}
    (?P<sign>[ \t]*(?::=|=>|=(?!=)|:(?!:))\*{0,2}[ \t]*|[ ]is[ ])
    (?: \\?(?P<quote>["'`])(?P<quoted>[^\n]{1,2000}?)\\?(?P=quote) | ["'`]?(?P<bare>[^\s"'`]+) )
    """
)
_REFERENCE = re.compile(
    r"[$<{\[(]|[\w.]+[(\[]|(?:process|os|self|this|env|config|settings|req)\.|"
    r"(?i:true|false|null|nil|none|undefined|str|string)\W*$"
)
_FILE = re.compile(r"[\w./-]+\.[a-z]{1,4}(?::[\d-]+)?[.,;)]?")


def scrub(text: str) -> str:
    """Return text as it may be stored: printable, and without secrets."""
    text = printable(text)
    lowered = text.lower()
    for hints, rule in _RULES:
        if any(hint in lowered for hint in hints):
            text = rule.sub(lambda match: _without(match, "secret"), text)
    if any(hint in lowered for hint in _NAME_HINTS):
        text = _ASSIGNMENT.sub(_assignment, text)
    return text


def _without(match: re.Match[str], group: str) -> str:
    source = match.string
    return (
        source[match.start() : match.start(group)]
        + REDACTED
        + source[match.end(group) : match.end()]
    )


def _assignment(match: re.Match[str]) -> str:
    group = "quoted" if match["quote"] else "bare"
    if _is_secret(match, match[group]):
        return _without(match, group)
    # What was taken for a harmless value can itself start an assignment: `token: API_KEY=x`.
    name_end = match.end("sign")
    rest = match.string[name_end : match.end()]
    return match.string[match.start() : name_end] + _ASSIGNMENT.sub(_nested, rest)


def _nested(match: re.Match[str]) -> str:
    return _without(match, "quoted" if match["quote"] else "bare")


def _is_secret(match: re.Match[str], value: str) -> bool:
    """Tell a secret from prose or code that only talks about one."""
    name, sign = match["name"].lower(), match["sign"]
    password = "pass" in name or "pwd" in name
    if value.startswith(REDACTED) or (
        not password and value.rstrip(".,;)").isdigit() and len(value) < 9
    ):
        return False
    if name == "_key":  # STRIPE_KEY=..., but not sort_key=name
        return match["name"].isupper() and sign == "=" and not _REFERENCE.match(value)
    if _REFERENCE.match(value):
        return password and bool(match["quote"]) and match["quote"] != "`" and value[0] not in "$<{"
    if sign == "=" or (match["quote"] in ('"', "'") and sign != " is "):
        return True
    if _FILE.fullmatch(value):
        return False
    has_digit = any(char.isdigit() for char in value)
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n") and value[-1] != "."
    random = has_digit and len(value) >= (4 if password else 8)
    return random or (sign != " is " and ends_line and (password or len(value) >= 16))
