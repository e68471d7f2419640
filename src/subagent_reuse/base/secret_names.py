"""Judge what a name says about the value that goes with it."""

from functools import lru_cache

from .lazy import pattern

# What a name leads one to expect. Each kind takes less for a secret than the one before.
UNRELATED, CALL, MAYBE, LIKELY, SECRET, PASSWORD = range(6)

# One of these is in every name that is not unrelated.
HINTS = (
    b"key secret token pass pw cred auth salt cookie sess sig psk mnemonic _pin "
    b"conn login crypt hmac pdo"
).split()

_KINDS = (
    (
        PASSWORD,
        r"pass(?:w(?:or)?d|wort|_?phrase|_?code|_word)|_psk|(?:admin|user|card|sim|login|security)_pin|mnemonic|sshpass",
    ),
    (PASSWORD, r"_(?:db|smtp|store|key|user|admin|root|require)?(?:pass|pwd?)|_pass(?:in|out)"),
    (
        SECRET,
        r"secret(?:_?key|_?token)?|(?:api|access|private|priv|signing|encryption|master|account|auth|app"
        r"|licen[cs]e|service|role|client|server|subscription|hmac|jwt|aes|shared|admin"
        r"|deploy)_?key"
        r"|(?:api|access|auth|refresh|bearer|bot|session|private|admin|service)_?token",
    ),
    (LIKELY, r"token|credentials?|_creds?|authorization|_auth|_salt|(?<=[a-z])_key|api_keys"),
    (MAYBE, r"_keys?|tokens|secrets|passwords|cookie|_session|sess(?:ion)?_?id|_sig|signature"),
)
_SAME_THING = (
    r"(?:_(?:\d+|v|value|val|str|string|base|b|hex|raw|plain|text|data|bytes|prod|production|dev"
    r"|test|live|staging|local|old|new|default|fallback|admin|root|primary|secondary|hash"
    r"|confirm|confirmation))*_$"
)
_ABOUT_IT = r".*_(?:id|url|uri|path|file|dir|name|type|count|length|sha|commit|ref|address|arn)_$"
_LOOKUP_KEY = (
    r"_(?:storage|cache|sort|primary|foreign|partition|public|pub|idempotency|query|row|object"
    r"|map|group|translation|unique|hot|routing|project|issue|lookup|index)_key_"
)
_CALLS = (
    r"_(?:connect|connection|pconnect|login|sign|sign_in|authenticate|hmac|encrypt|decrypt"
    r"|basic_auth\w*|auth_provider|credentials?|\w*password\w*|secret_key_spec|pdo)_$"
)


@lru_cache(maxsize=4096)
def kind(name: str) -> int:
    words = _words(name)
    if pattern(_LOOKUP_KEY).search(words):
        return UNRELATED
    result = CALL if pattern(_CALLS).search(words) else UNRELATED
    for level, source in _KINDS:
        for found in pattern(f"(?:{source})(?=_)").finditer(words):
            if pattern(_SAME_THING).match(words, found.end()):
                return LIKELY if words == "_pass_" else level
            if level >= LIKELY and not pattern(_ABOUT_IT).match(words, found.end()):
                result = max(result, LIKELY if name.isupper() and level > LIKELY else MAYBE)
    return result


def takes_secrets(function: str) -> bool:
    return bool(pattern(_CALLS).search(_words(function)))


def _words(name: str) -> str:
    parts = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)
    return f"_{'_'.join(parts).lower()}_"
