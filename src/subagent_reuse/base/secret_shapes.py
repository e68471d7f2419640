"""Find the secrets that need no name: issued tokens, private keys, URLs and commands."""

import re
from collections.abc import Iterator

from .lazy import pattern
from .secret_values import MIXED, WORDS, Span, grade, is_code, places

_TOKEN_CHARS = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_MASK = bytes(ord("x") if byte in _TOKEN_CHARS else ord(" ") for byte in range(256))
_LONG_RUN = b"x" * 16 + b"x*"  # Spelt out, the start is searched for as a literal.
_ISSUED = r"""(?ax)(?<![A-Za-z0-9])(?:
    (?:sk-|sk_|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt)-|xox[a-z]-
      |xapp-|AIza|pypi-Ag|GOCSPX-|do[opr]_v1_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|sbp_|sb_secret_
      |lin_api_|sntry[su]_|gsk_|xai-|pplx-|r8_|tskey-|nvapi-|PMAK-|NRAK-|ATATT|ATBB|dckr_pat_|glsa_
      |glc_|figd_|ntn_|nfp_|pscale_(?:tkn|pw)_|xkeysib-|xnd_|Mid-server-|AGE-SECRET-KEY-|pul-|lsv2_
      |rubygems_|tvly-|pcsk_|phx_)(?P<body>[\w-]{12,}+)
  | (?:npm|hf|secret|re)_(?=[a-zA-Z_]{0,40}\d|[a-zA-Z]{30})(?:[A-Za-z0-9]{8}_)?[A-Za-z0-9]{24,}+
  | (?:key-|dapi|SK)[0-9a-f]{32,}+ | [0-9a-f]{32}-us\d+ | A[KS]IA[0-9A-Z]{16}\b
  | EAA[A-Za-z0-9]{60,}+
  | (?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+){1,3}
  | (?:SG|ya29|hv[sb]|dp\.(?:st|pt)|sl)\.[\w-]{16,}+(?:\.[\w-]{16,}+)?
  | \d{8,10}:AA[\w-]{30,}+ | (?<![\w-])[MN][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+
  | (?<=\(["'])(?=\w{0,31}[A-Z])(?=\w{0,31}\d)(?=\w{0,31}[g-z])[A-Za-z0-9]{32,}+
  | \$2[aby]\$\d\d\$[\w./]{50,}+
)"""
# Most long runs are names or rules, and not worth compiling and trying all of those.
_PLAIN_NAME = r"[-_]*+(?:(?:[a-z]{1,15}+|[A-Z]{1,12}+)(?:[-_]++|$)|[A-Z]?[a-z]{2,15}+(?![a-z]))*+"
_KEY_START = r"(?i)-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-{4,5}"
_KEY_BODY = (
    r"(?:(?:(?!-{4,5} ?BEGIN)(?s:.)){0,20000}?-{4,5} ?END [A-Z0-9 ]{0,50}-{4,5}"
    r"|(?:(?:\s|\\[nr]|[>\"',])*+(?:(?:Proc-Type|DEK-Info|Version): .*+|[\w+/=]{16,}+"
    r"|[\w+/=]++(?=\n|\Z)))++)"
)
_URL = (
    r"://(?:[^\s:/@]{0,200}+(?:@[\w.-]{1,100}+)?:(?!\d{1,5}[/?])(?P<password>[^\s\"'`]{1,300}?)@"
    r"(?=[\w\[$<{(][^\s@/\"'`,;]{0,200}+(?!@))|(?P<user>[\w-]{20,500}+)@"
    r"|(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|api\.telegram\.org"
    r"|hooks\.zapier\.com/hooks|[\w.-]{1,60}\.office\.com/webhook\w*)/(?P<hook>[\w/:@-]{12,}+))"
)
_WORD = r"""(?:"(?P<a>[^"\n]{1,300}+)"|'(?P<b>[^'\n]{1,300}+)'|(?P<c>[^\s"'`-][^\s"'`]*+))"""
_FLAG = rb"-(?<= -)(?:[pawk]|[a-z]{0,4}[ub]|-(?:user|proxy-user|auth))"
# A flag, how its value is written, and the commands for which that is a password.
_FLAGS = (
    (
        r""" (?:-[a-zA-Z]{0,4}[uUa]|--(?:proxy-)?user|--auth)[ =]?["']?[^\s:"']{0,99}+:"""
        r"""(?P<a>[^\s"'`/][^\s"'`]*+)""",
        r"\b(?:curl|https?|wget) ",
    ),
    (f" -p{_WORD}", r"\b(?:mysql\w*|mariadb[\w-]*|7z|sshpass) "),
    (f" -p {_WORD}", r"\b(?:sshpass|login|mongo\w*|mosquitto_\w+)(?: (?!ssh|scp)\S+)* $"),
    (f" -P ?{_WORD}", r"\b(?:sqlcmd|bcp|zip|unzip|mosquitto_\w+|ipmitool) "),
    (f" -a {_WORD}", r"\b(?:redis|valkey)-cli "),
    (f" -w {_WORD}", r"\bldap\w+ "),
    (f" -k {_WORD}", r"\bopenssl "),
    (rf" -[a-zA-Z]?b[a-zA-Z]? \S++ \S++ {_WORD}", r"\bhtpasswd "),
)
_PHRASES = (
    (b"bearer ", r"(?i)bearer +[\"'`]?(?P<a>(?=[\w.~+/-]{0,99}\d|[a-z]{20})[\w.~+/=-]{6,}+)"),
    (b"jdbc:oracle", r"jdbc:oracle:\w{1,9}:\w{1,99}/(?P<a>[^\s@]{1,200}+)@"),
    (b"crypt.hash", r"""crypt\.hash\w{0,4}\(b?["'](?P<a>[^"'\n]{1,200}+)"""),
    (b"-securestring ", rf"(?i)-securestring (?:-string |-asplaintext |-force )*+(?=[\"']){_WORD}"),
    (b"identified ", rf"(?i)identified (?:with \w+ )?by (?=[\"']){_WORD}"),
)
# Where a password comes before what gives it away, the hint and the whole of it.
_FOLLOWED = (
    (b"@tcp(", r"\w:(?P<a>[^\s:\"'`]{1,99}?)@tcp\("),
    (b"-stdin", rf"(?:echo|printf)(?: -n)? {_WORD} ?\|.{{0,200}}?-(?:password|token)-stdin"),
)
_ACCOUNT = (
    r"""(?:(?i:\b(?:admin|root))|\w@[\w-]{1,40}+\.[\w.]{2,40}+)[`"'*]{0,3} / [`"'*]{0,3}"""
    r"""(?P<a>[^\s`"'*,)|]{4,99})(?<!\.)"""
)


def find(text: str, folded: bytes) -> Iterator[Span]:
    yield from _issued(text, folded)
    if b"----" in folded and b"private key" in folded:
        yield from (key.span() for key in pattern(_KEY_START + _KEY_BODY).finditer(text))
    for at in places(folded, b"://"):
        if (url := pattern(_URL).match(text, at)) and grade(url[group := url.lastgroup or 0]):
            yield url.span(group)
    for hint, source in _PHRASES:
        for at in places(folded, hint):
            yield from _value(text, source, at)
    for hint, source in _FOLLOWED:
        for found in pattern(source).finditer(text) if hint in folded else ():
            yield from _value(text, source, found.start())
    for at in places(folded, b" / "):
        head = folded[max(at - 40, 0) : at].rpartition(b" ")[2]
        if b"@" in head or b"admin" in head or b"root" in head:
            for account in pattern(_ACCOUNT).finditer(text, at - len(head), at + 110):
                yield from _value(text, _ACCOUNT, account.start(), MIXED)
    for flag in re.finditer(_FLAG, folded):
        yield from _flag(text, flag.start() - 1)


def _issued(text: str, folded: bytes) -> Iterator[Span]:
    end = 0
    for run in re.finditer(_LONG_RUN, folded.translate(_MASK)):
        at = run.start()
        if at >= end and not pattern(_PLAIN_NAME).fullmatch(text, at, run.end()):
            # A prefix can end in a dot or a colon, and a token can go on after one.
            rest = pattern(r"[\w./-]*+").match(text, at)
            end = rest.end() if rest else at
            for token in pattern(_ISSUED).finditer(text, max(at - 40, 0), end):
                if not token["body"] or _is_generated(token["body"]):
                    yield token.span()


def _is_generated(body: str) -> bool:
    is_words = pattern(r"[a-z]{1,12}(?:[-_][a-z]{1,12})*+[-_]?$").match(body)
    return not is_words and bool(grade(body.lower()))


def _flag(text: str, at: int) -> Iterator[Span]:
    command = text[max(at - 300, 0) : at + 1].replace("\\\n", " ").rpartition("\n")[2]
    command = pattern(r"[|;`] |&&").split(command)[-1]
    for source, commands in _FLAGS:
        if pattern(source).match(text, at) and pattern(commands).search(command):
            yield from _value(text, source, at)
    if pattern(r" -u +[\w.-]{1,99}+:[^\s\d]").match(text, at):
        yield from _value(text, _FLAGS[0][0], at, MIXED)


def _value(text: str, source: str, at: int, least: int = WORDS) -> Iterator[Span]:
    if found := pattern(source).match(text, at):
        value = found[group := found.lastgroup or 0]
        if grade(value) >= least and not (group == "c" and is_code(value)):
            yield found.span(group)
