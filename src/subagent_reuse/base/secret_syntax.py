"""Find the values that code and settings give to a secret's name."""

import re
from collections.abc import Iterator

from .lazy import pattern
from .secret_mentions import CLOSERS, LITERAL, NEAR, VALUE, Mention, bare_span, judged
from .secret_names import CALL, HINTS, LIKELY, MAYBE, PASSWORD, SECRET, kind, takes_secrets
from .secret_prose import in_sentence, in_table
from .secret_values import (
    MIXED,
    RANDOM,
    WORDS,
    Span,
    grade,
    is_code,
    is_variable,
    places,
)

_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_NAME_CHARS = 60

_TYPE = (
    r"(?:\??: ?[&\w][\w&'.<>\[\]|?, ]{0,40}?(?= = |=[\"'])"
    r"| (?:string|As String|\[\]byte|:?\w*CHAR\w*"
    r"(?:\(\d+\))?)|\[\d*\]| \{ get;[ \w;]{0,20}\}| \([\w ]{1,30}\)\**)?"
)
_WRAPPER = (
    r"(?:(?:new |&)?(?:\[\]byte|String(?:::from)?|Some|Secret\w*(?:::\w+)?|Buffer\.from|bytes|str"
    r"|[\w.()]{0,30}(?:[eE]ncode|GetBytes)|ConvertTo-SecureString )?\(?\s{0,20}+(?=b?[\"']))?"
)
_SIGN = (
    r"(?P<sign>[ \t]{0,40}+(?::=|=>|<-|(?:\|\||\?\?)=|[?!=]?==?|:(?!:)|[\uff1a\uff1d]"
    r"""|\{(?="[^"\n]{1,200}+"\};))(?:\*\*(?= ))?[ \t]{0,40}+)"""
)
_SCHEME = r"(?:(?P<scheme>[\"'`]?(?i:basic|bearer|token|bot|apikey|digest) ))?"
_ASSIGNED = f"{CLOSERS}{_TYPE}{_SIGN}{_WRAPPER}{_SCHEME}(?:\\*\\*(?=\\w))?{VALUE}"
_BLOCK = (
    r"""["']?(?::(?: [|>][-+]?)?| ?= ?(?:"{3}|'{3}|`|<<~?\w+))(?=\n)"""
    r"""(?:\n[ \t]*+(?:- )?["']?[^\s:"'`]++["']?(?!.)){1,99}+"""
)
_PAIRED = (
    r"""(?:["']?,?\s{1,40}+["']?[vV]alue["']?(?:: ?| ?= ?)|["']\]?(?:,\s{0,40}+|\] ?<- ?)(?=["'])"""
    rf"""|["']\) \{{ | (?:--body|--value|-b) |" \{{[^{{}}]{{0,200}}?default *= *){VALUE}"""
)
_ELEMENT = (
    r"""(?:["']?(?: [\w:]++="[^"\n]{0,60}+")*+>(?:\s{0,40}+<value>)?"""
    r"""|</key>\s{0,40}+<string>)"""
    r"""\s{0,40}+(?:<!\[CDATA\[)?"""
    r"(?P<bare>[^<>\n\]]{1,2000}+)(?:\]\]>)?\s{0,40}+</"
)
_FALLBACK = (
    r"(?:\|\||\?\?|\?:|\bor\b|\b(?:default|fallback)\w*+ ?[=:(]"
    r"|(?:or_else|_or|[oO]rElse)\((?:\|_?\|)?"
    rf"""|(?:get|env|fetch)\w*+\(["']\w++["'],)\s{{0,40}}+(?=b?["']){VALUE}"""
)
_EXPANSION = r"(?::?[-=]|:)(?P<bare>[^\s{}?]{1,200}+)\}"
_BRACED = r"=\{([^{}\s]{1,200}+)\}"  # ODBC's way to quote a value.
_ESCAPED_ELEMENT = r"&gt;(?P<bare>[^\s<>]{1,200}?)&lt;/"
_IN_SETTINGS = r"(?:^|[?&;]|(?:user|host|name)=[\w.-]{1,40}+ )$"
_SPACED = rf"(?:[ \t]{{1,40}}+(?:pass:)?){VALUE}"
_OPENS_LIST = ("(", "=(", " = (", "=[", " = [", ": [", '": [')
_DECLARES = ("ENV", "ARG", "#define", "set", "setx", "etenv", "etEnv", "-x", "-gx")


def find(text: str, folded: bytes) -> Iterator[Span]:
    done = 0
    for at in sorted(at for hint in HINTS for at in places(folded, hint)):
        if at < done:
            continue
        head, tail = folded[max(at - _NAME_CHARS, 0) : at], folded[at : at + _NAME_CHARS]
        start = at - len(head) + len(head.rstrip(_NAME_BYTES))
        done = at + len(tail) - len(tail.lstrip(_NAME_BYTES))
        level = kind(word := text[start:done])
        if level == MAYBE and text[start - 1 : start] == " ":  # "API key" is one name.
            qualifier = text[max(start - 20, 0) : start - 1].rpartition(" ")[2]
            level = SECRET if kind(f"{qualifier} {word}") == SECRET else level
        if level:
            before = text[max(start - NEAR, 0) : start].rpartition("\n")[2]
            after = text[done : done + NEAR].partition("\n")[0]
            for span in _values(Mention(text, word, level, done, before, after)):
                yield span
                done = max(done, span[1]) if span[0] < at + _NAME_CHARS else done


def _values(name: Mention) -> Iterator[Span]:
    following = name.text[name.end : name.end + 1]
    if name.after.startswith(_OPENS_LIST):
        yield from _arguments(name)
    if name.kind == CALL:
        return
    if name.kind == MAYBE and not pattern(r"\d|[A-Z][a-z]?[A-Z]").search(name.after):
        return
    if found := name.match(_ASSIGNED):
        yield from _assigned(name, found)
    if name.kind == MAYBE:
        yield from _cookies(name)
    if following == "&" and name.before.endswith("&lt;"):
        yield from judged(name, name.match(_ESCAPED_ELEMENT), WORDS)
    if following in "\"'<>:-=\n, ":
        yield from _paired(name)
    has_literal = pattern("[\"']").search(name.text, name.end, name.near + 40)
    if has_literal and (found := pattern(_FALLBACK).search(name.text, name.end, name.near + 40)):
        between = name.text[name.end : found.start()]
        if not pattern(r"[;,\n]\s*+[\w-]| [a-z]+ [a-z]+ ").search(between) or "(" in between[:9]:
            yield from judged(name, pattern(_FALLBACK).match(name.text, found.start()), WORDS)
    if name.kind > MAYBE:
        yield from in_table(name) if "|" in name.after else ()
        yield from in_sentence(name)


def _assigned(name: Mention, found: re.Match[str]) -> Iterator[Span]:
    sign, before = found["sign"], name.before
    if name.word == "PASS" and ":" in sign and not found["quoted"]:  # A test's verdict.
        return
    if found["quoted"] is not None:
        yield from _phrase(name, found)
        name = name._replace(kind=PASSWORD) if name.word == "pass" and "user" in before else name
        is_branch = before.endswith(("? '", '? "')) and sign.strip() == ":"
        is_name = found["quote"] == "`" and is_variable(found["quoted"])
        if doubled := pattern(r"(?:''[^'\n]{1,99}+)++(?=')").match(name.text, found.end("quoted")):
            yield found.start("quoted"), doubled.end()
        if found["open"] is not None and pattern(r"[\w-]{4}").match(found["quoted"]):
            found = pattern(VALUE).match(name.text, found.start("quoted")) or found
        yield from judged(name, found, MIXED if is_branch or is_name else WORDS)
        return
    if name.kind == PASSWORD and (braced := name.match(_BRACED)):
        is_quoted = before.endswith(";") and grade(braced[1]) >= MIXED and not is_code(braced[1])
        if is_quoted or ";" in braced[1]:
            yield braced.span(1)
    start, end = bare_span(name, found)
    value = name.text[start:end]
    is_setting = sign == "=" and bool(name.word.isupper() or pattern(_IN_SETTINGS).search(before))
    if is_setting and name.kind == PASSWORD and pattern(r"(?a)[A-Z][a-z]*+\.\w+$").match(value):
        yield start, end  # Here a dot does not make an expression.
    starts_line = bool(pattern(r"[\s#-]*+(?:[\w-]++\.)*+$|.*`$").match(before))
    rest = pattern(r"(?P<more>(?: [a-z0-9]++){0,8}+)(?: ++#|[\n`]|\Z)").match(name.text, end)
    if rest and rest["more"] and starts_line and name.kind >= SECRET and "-" not in before:
        phrase = name.text[start : rest.end("more")]
        if rest["more"].count(" ") >= 2 and not name.word.istitle() and grade(phrase):
            yield start, rest.end("more")
    is_line = rest and not rest["more"] and (starts_line or name.kind == PASSWORD)
    is_word = is_line and (name.word.isupper() or not is_variable(value))
    is_header = found["scheme"] and len(value) > 11
    is_sure = is_header or is_setting or is_word or name.word.startswith("--")
    yield from judged(name, found, WORDS if is_sure or value.isdigit() else MIXED)


def _phrase(name: Mention, found: re.Match[str]) -> Iterator[Span]:
    """Find a passphrase that reads like a message. Messages are seldom assigned with `=`."""
    value = found["quoted"][:NEAR]
    is_assigned = found["sign"].strip() == "=" and found["open"] is None and name.kind >= SECRET
    is_message = "{" in value or (not name.word.isupper() and name.word.lower() in value.lower())
    if is_assigned and " " in value and not is_message and grade(value.replace(" ", "-")):
        yield found.span("quoted")


def _paired(name: Mention) -> Iterator[Span]:
    before = name.before
    if found := name.match(_PAIRED):
        is_list = "alue" not in found[0] and not pattern(r"[\w>][( ][\"'][\w.:]*$").search(before)
        is_field = found["quoted"] and (kind(found["quoted"][:_NAME_CHARS]) or is_list)
        yield from judged(name, found, MIXED if is_field else WORDS)
    if "<" in before:
        yield from judged(name, name.match(_ELEMENT), WORDS)
    if before.endswith("{") or "${" in before:
        yield from judged(name, name.match(_EXPANSION), WORDS)
    if len(name.after) < 12:
        yield from _block(name)
    if name.kind > MAYBE and (found := name.match(_SPACED)):
        is_keyword = name.word.isupper() and before.rstrip().endswith(_DECLARES)
        is_sql = name.word == "PASSWORD" and found["quote"] == "'"
        if is_keyword or is_sql or name.word.endswith("requirepass"):
            yield from judged(name, found, WORDS)
        elif name.word.startswith("-") and not found[0].lstrip().startswith(("-", "=")):
            is_prose = pattern(r"(?:flag|option|argument|parameter|\w{1,5})\b").fullmatch
            yield from judged(name, found, MIXED if is_prose(found[0].strip()) else WORDS)


def _block(name: Mention) -> Iterator[Span]:
    if block := name.match(_BLOCK):
        for line in pattern(VALUE).finditer(name.text, name.near, block.end()):
            is_setting = pattern(r"\w+=[^=]").match(line[0])
            yield from judged(name, None if is_setting else line, MIXED)


def _arguments(name: Mention) -> Iterator[Span]:
    is_setter = name.kind >= SECRET and pattern(r"(?i)set|with|password$").match(name.word)
    if not (name.kind >= LIKELY or takes_secrets(name.word)):
        return
    call = name.match(r"[ =:\"]{0,3}[(\[](?:[^()\[\]]|\([^()]{0,80}+\)|\[\w*+\]){0,300}+")
    end = call.end() if call else name.end
    takes_account = pattern(r"(?i)login|auth|credential|hmac|getconn|pdo").search(name.word)
    for found in pattern(LITERAL).finditer(name.text, name.end + 1, end):
        follows = name.text[name.end : found.start()].rstrip()
        if "conn" in name.word.lower() and follows == "(":
            continue  # An address.
        is_last = takes_account and found.end() == end and follows.endswith(",")
        least = WORDS if is_setter or is_last else MIXED
        yield from judged(name._replace(kind=max(name.kind, SECRET)), found, least)


def _cookies(name: Mention) -> Iterator[Span]:
    if name.word.lower().endswith("cookie"):
        for found in pattern(r"=(?P<bare>[\w%.+/=-]++)").finditer(name.text, name.end, name.near):
            yield from judged(name, found, RANDOM)
