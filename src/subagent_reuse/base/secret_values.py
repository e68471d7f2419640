"""Judge how much a value looks like a secret, whatever its name."""

from collections.abc import Iterator

from .lazy import pattern

REDACTED = "[redacted]"

Span = tuple[int, int]

# Grades: `${KEY}`, `swordfish`, `hunter22`, and what a generator makes.
HARMLESS, WORDS, MIXED, RANDOM = range(4)

_JUDGED_CHARS = 200
_SAMPLE_CHARS = 48
_PLACEHOLDER = r"""(?x)
    \[redacted\] | [$#]\{ | \$\( | \{\{ | <%= | \#\[ | \$env: | env\(
  | [\W_]*$ | .{0,15}(?:\.\.\.|…)$
  | \$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)(?:$|[-/:.\[]) | %\w+%$ | %\(?\w*\)?[sdv]$ | @\w+@$
  | <.*>$ | \{[^;]*\}$ | \[.*\]$ | [:@][a-zA-Z_]+$ | [\w :-]{0,20}[$#]?\{[\w.]*\}
  | (?i:(?:[\w-]{0,20}[-_ ])?(?:your|placeholder|redacted)(?:[-_ A-Z][a-z_ -]*)?$
      | [a-z_-]*[-_]here$ | (?:[\w-]{0,20}[-_])?[x*•]{3}[x*•._-]*$ )
"""
_NAMES_SOMETHING = r"""(?x)
    (?:[A-Z]+[0-9]{0,3}_)+[A-Z]+[0-9]?$ | [a-z][a-z0-9+]*:// | arn: | (?:\.\.?|~)/ | [A-Z]:\\
  | (?:/[a-z.\[][\w.\[\]-]*+)+/?$ | (?:[a-z@.-]++/)+[a-zA-Z-]*$ | [\w.+-]++@[a-z-]++\.[a-z.]{2,}$
  | [\w./\\()\[\]@-]*\.(?:[cm]?[jt]sx?|py|rs|go|rb|php|java|kt|cs|[ch]|cpp|sh|sql|md|txt|json|ya?ml
        |toml|ini|xml|html|env|pem|key|crt|pub|p12|jks|conf|properties|db|sqlite3?|internal|local|example|com|net|org|io)
    (?:[:#]L?[\d,:L\u2013-]+)?$
  | \^.*[\[\\].*\$$
  | [v^~]?\d+(?:\.\d+)+$ | \d{4}-\d\d-\d\d | \d+[-\u2013]\d{1,4}$ | L\d+(?:-L?\d+)?$
  | \d+-?(?:[smhd]|ms|k|px|min|days?|hours?|bits?|bytes?|chars?|digits?|characters?)$
"""
_STOCK = """true false yes no on off null nil none undefined empty unset str string text varchar
int integer number bool boolean bytes any unknown object optional required nullable missing invalid
hidden masked include omit same-origin bearer basic digest jwt bcrypt scrypt hashed encrypted plain
plaintext enabled disabled default auto inherit await new self this value input data raw config env
todo tbd ok n/a error expired valid current-password new-password write read name email"""
_TECHNICAL = (
    r"(?i)(?:sha|md|aes|rsa|[hrep]s|utf|base|b|oauth|argon|pbkdf|u?int|float|ed|x|pkcs|http|ipv"
    r"|bytes)-?(?:[1258]|1[026]|32|64|128|256|384|509|512|2048|4096|25519)(?:id)?(?![0-9])"
    r"|(?<![a-z0-9])(?:[vs]\d|[uif](?:8|16|32|64|128)|2fa|i18n|k8s|e2e|auth0)(?![a-z0-9])"
)
_SENTENCE = (
    r"(?i)\b(?:the|an?|is|are|not|must|be|to|of|for|in|from|with|by|or|and|if|required|invalid"
    r"|enter|password|token|key|string|str|min|max|hashed|optional)\b|[(){}<>|=:,]"
)

_GOOD = frozenset(_STOCK.split())


def places(folded: bytes, hint: bytes) -> Iterator[int]:
    at = folded.find(hint)
    while at >= 0:
        yield at
        at = folded.find(hint, at + len(hint))


def grade(value: str) -> int:
    value = value[:_JUDGED_CHARS].strip()
    if len(value) < 3 or value.lower() in _GOOD:
        return HARMLESS
    if pattern(_PLACEHOLDER).match(value) or pattern(_NAMES_SOMETHING).match(value):
        return HARMLESS
    if " " in value:
        if pattern(r"\b[a-zA-Z]+\d+[a-zA-Z]+\d").search(value) and "(" not in value:
            return MIXED
        return HARMLESS if value[0].isupper() or pattern(_SENTENCE).search(value) else WORDS
    if is_random(value):
        return RANDOM
    plain = value
    if len(value) <= _SAMPLE_CHARS and pattern(r"\d").search(value):
        plain = pattern(_TECHNICAL).sub("", value)
    if len(plain.strip("-_")) < 3:
        return HARMLESS
    is_mixed = pattern(r"\d|\w[!@#$%^&*]").search(plain) and pattern(r"[^\W\d]").search(plain)
    return MIXED if is_mixed and len(value) >= 5 else WORDS


def is_random(value: str) -> bool:
    value = value[:_SAMPLE_CHARS]
    if len(value) < 16:
        return False
    if pattern(r"(?i)(?:0x)?(?=.*\d)(?=.*[a-f])[0-9a-f-]+$").match(value):
        return True
    # Names are made of words; random text changes between digits and cases all the time.
    runs = pattern(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(value)
    return len(runs) >= 6 and sum(map(len, runs)) < 2.9 * len(runs)


def is_code(value: str) -> bool:
    """Tell whether something outside a string literal is an expression."""
    value = value[:_JUDGED_CHARS]
    if pattern(r"[&*!@$(]*[A-Za-z_][\w.:?>-]*+!?(?:[(\[<{](?:$|['\"&$]|.*[)\]>}]))").match(value):
        return True
    if pattern(r"[a-z]++(?:_[a-z]++)*+=\d{1,4}$").match(value):  # min_length=8
        return True
    if is_random(value):
        return False
    return bool(
        pattern(
            r"[&*!@$(]*[A-Za-z_]++\d*+(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*+)++[!?)]*(?:$|[(\[<])"
            r"|[&*!][A-Za-z_]+$|(?i:[a-z_]*(?:password|token|secret|key|pwd|pass)_?\d)$|[({\[]"
        ).match(value)
    )


def is_variable(value: str) -> bool:
    return bool(
        pattern(
            r"[A-Za-z_]*(?:_|[a-z][A-Z])\w*$|[A-Z][a-z]+\??$|[a-z]{1,4}$"
            r"|(?i:[a-z]*(?:password|passwd|token|secret|key|credential)s?)$"
        ).match(value[:_JUDGED_CHARS])
    )
