"""Rules that detect secrets by their context, such as a value after `password =`.

Secrets that can be recognised without context, by their randomness or a prefix such as `ghp_`, are
handled in randomness.py.

Patterns are in verbose syntax, where a space is written `[ ]`. To keep the time linear, bound any
repetition that could run over the next cue.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from .randomness import is_key, is_password, is_password_not_id, is_password_or_long, is_value


class Cue(NamedTuple):
    """Text that announces a secret. Its pattern is compiled only if a trigger is in the text."""

    triggers: tuple[str, ...]  # In lower case, if they are ASCII.
    pattern: str  # Must match where a trigger starts, unless `anywhere_in_line` is set.
    anywhere_in_line: bool = False


class Rule(NamedTuple):
    """After `cue`, the group that `pattern` captures is redacted if `is_secret` accepts it.

    A group named `bare` holds an unquoted value, which is not redacted if it looks like code. In a
    group named `words`, each word is judged separately in the same way.
    """

    cue: Cue
    pattern: str
    is_secret: Callable[[str], bool] = is_value


def _words(words: str, then: str = "") -> Cue:
    """Make a cue of some words, separated by `|`, in either case."""
    triggers = tuple(words.split("|"))
    return Cue(triggers, f"(?i:{'|'.join(map(re.escape, triggers))}){then}")


def _in_line(triggers: str, pattern: str) -> Cue:
    return Cue(tuple(triggers.split("|")), pattern, anywhere_in_line=True)


def _preceded_by(words: str) -> str:
    return "|".join(f"(?<={word})|(?<={word}[_ .-])" for word in words.split())


# Names of secrets, at three levels of confidence: `_SURE` (password), `_LIKELY` (token) and
# `_RELATED` (cookie).
_FOREIGN = _words("senha|kennwort|wachtwoord|sandi|пароль|Пароль|密码|パスワード|비밀번호")
_STARTS = "pass|pw|psk|pin|secret|token|key|auth|cred|salt|mnemonic|contrase"
_NAME_TRIGGERS = _words(_STARTS).triggers + _FOREIGN.triggers
_KEY_KIND = _preceded_by("""api access private signing encryption master account auth app license
    client service role subscription refresh session bot jwt hmac aes shared deploy admin server""")
_PASS_KIND = _preceded_by("db pg store key ssh smtp root admin user require")
_SURE_NAME = rf"""(?<=[a-z])(?:Pass|Pin) | (?<=_)TOKEN | {_FOREIGN.pattern}
  | (?i: pass(?:_?word|wd|wort|_?phrase|code) | (?<=de[ _])passe | pwd? | psk | (?<=_)pin | mnemonic
    | contrase.a | secret(?:[_ -]?(?:key|token))? | (?=key|token)(?:{_KEY_KIND})(?:key|token)
    | (?=pass)(?:(?<=\w[_.-])|{_PASS_KIND})pass | \bpass(?=["'\] ]{{0,3}}(?:=|:[ ]?["'])) )"""
_LIKELY_NAME = rf"""{_SURE_NAME} | (?i:token|credentials?|authorization|passwords|secrets)
  | (?<=\w[_.-])(?i:keys?) | (?<=[a-z])(?:Keys?|Auth|Creds?|Salt)
  | (?<![A-Za-z])(?:(?i:auth|creds?|salt)|PIN|pass(?=:))
  | (?:PASSWORD|SECRET|(?<=API_)KEY)_[A-Z_]{{1,30}}+(?<!_ID)(?<!NAME|TYPE)"""
# These endings do not change what a name means, as `_url` or `_length` would.
_ENDING = r"""(?i:[_-]?(?:v?\d{1,4}|value|str|base|hex|hash|confirm(?:ation)?|prod(?:uction)?
    |staging|dev|test|live|old|new|admin|root|nya)){0,3} (?![A-Za-z0-9_-])"""
# Rules out a title such as "Fix password reset flow". It holds no value, so the hook should not
# spend time compiling the rules' patterns for it.
_NOT_A_TITLE = r"(?!(?<=[a-z])(?<!repass)(?:[ ][a-z]{1,15}){0,9}\Z)"
_SURE = Cue(_NAME_TRIGGERS, f"(?:{_SURE_NAME}){_ENDING}{_NOT_A_TITLE}")
_LIKELY = Cue(_NAME_TRIGGERS, f"(?:{_LIKELY_NAME}){_ENDING}{_NOT_A_TITLE}")
_RELATED = _words("pass|secret|token|key|cookie|sess|sig", then=r"\w{0,30}+(?![ ][a-z]|[./,)]|\Z)")

# Other cues.
_URL = _words("://")
_ACCOUNT = _words("admin|root|@", then=r"[\w.-]{0,60}+")
_CALL = _words("login|conn|auth|cred|sig|crypt|hmac|pdo|jwt", then=r"\.?\w{0,30}=?\(")
_USER_FLAG = _words(" -", then=r"(?:[a-zA-Z]{0,4}[uUa]|-user|-proxy-user|-auth)[ =]")
_FLAG_NAME = r"(?i:pass(?:_?word|wd|phrase|in|out)?|pwd?|secret|token|\w[_-]?key|auth|cred\w*|salt)"
_SECRET_FLAG = _in_line(_STARTS, rf"-(?<![\w-]-)[\w-]{{0,30}}?{_FLAG_NAME}{_ENDING}")
_NAME_AHEAD = _in_line(
    "password|secret|api key",
    r"(?<!\S)(?![A-Za-z]++\s)(?=(?:\S{1,99}+)?.{1,50}(?i:password|secret|api.key))",
)
_DATA_SOURCE = _in_line("@tcp(|:thin:", r"\w:(?:\w{1,40}/)?")
_PRIVATE_KEY = _in_line("private key", r"(?=-{4,5}[ ]?BEGIN[A-Z0-9 ]{1,30}PRIVATE)")
_OPTIONS = r"[^\n|;`]{0,200}?[ ]"
_COMMAND = _in_line(
    " -p| -a| -w| -k| -b|-stdin",
    rf"""\b(?: (?:mysql|mariadb|7z){_OPTIONS}-p | (?:sshpass|login|mongo){_OPTIONS}-p[ ]?
      | (?:sqlcmd|bcp|zip|unzip|mosquitto|ipmitool){_OPTIONS}-P[ ]? | ldap{_OPTIONS}-w[ ]
      | (?:redis|valkey){_OPTIONS}-a[ ] | openssl{_OPTIONS}-k[ ]
      | htpasswd[ ]-\w?b\w?(?:[ ]\S{{1,99}}){{2}}[ ]
      | (?:echo|printf)[ ](?:-n[ ])?(?=.{{1,200}}-stdin) )""",
)

# Values, and what stands between a cue and its value.
_QUOTED = r"""(?:[bruf@LN]|r\#)? (?:"{3}|'{3}|\\?["'`“\u2018«「]) (?P<quoted>
    (?<=")(?:\\[^"]|\\"(?=\w)|[^"\\\n]){1,2000}+ | (?<=')(?:''|\\.|[^'\n]){1,2000}+
  | (?<!["'])[^`”\u2019»」\n]{1,300}+ ) (?=[\\"'`”\u2019»」])"""
# An unquoted value ends before closing punctuation, or the next setting of a connection string.
_UNQUOTED = r"""(?: (?![&;,][\w.-]{1,40}[=:] | </ | \\n | [.,;:)}\]*]{1,9}(?:[\s"'`]|$))
    [^\s"'`。\uff0c] ){1,200}+ [A-Za-z0-9+/]*+"""
_VALUE = rf"""(?:{_QUOTED}|["'`*]{{0,2}}+(?P<bare>{_UNQUOTED}))"""
_ARGUMENT = r"""["']?((?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|(?!-)[^\s"'`]{1,200})"""
_CLOSE = r"""[\\"'`*\])]{0,4}+"""  # The quotes and brackets around a name.
_ASSIGN = rf"""{_CLOSE}
    (?: \??:?[ ]?[&\w\[][\w&'.<>\[\]()|? ]{{0,40}}?(?=[ ]=[ ]|=["'])    # A type
      | [ ]\{{[ \w;]{{0,20}}\}} | [ ]\([\w ]{{1,30}}\)\** )?            # An accessor or a remark
    [ \t]{{0,40}}+ (?:=>|<-|[:?!|=]{{0,2}}=|:(?!:)|[\uff1a\uff1d→]) (?:\*\*)? [ \t]{{0,40}}+
    (?: (?:new[ ])? (?:[\w.:\[\]]{{0,30}}(?i:string|some|secret|str|from|bytes?|encode|new))?
        \(\s{{0,40}}+(?=b?["']) )?                                      # A wrapper such as Some()
"""
_LINK = r"(?:(?:(?!\.[ ]).){0,40}?(?:\b(?:is|was|to|as)|[|:=—]))"  # A few words, then "is"
_SAME_TOPIC = r"(?!\.[ ]|commit|\bsha\b|\bid\b|\b(?:stored|defined)[ ]in)"
_PHRASE = r"(?:(?!(?:the|a|i[sn]|to|of|by|or|and)\b)[a-z]++[ ]?){3,24}+"
_ROWS = r"""(?: .{0,200}+\n[ |:]{1,9}-[ |:-]++ | (?:,\w+){0,9}(?=\n\S*,) )   # The header's end
    (?P<words>(?:\n(?=.*[|,]).++(?!\n[ |:]{1,9}--))+)"""
_KEY_BLOCK = r"""( -{4,5}[A-Z0-9 ]{1,60}-{4,5}
    (?: (?:(?!BEGIN)(?s:.)){0,20000}? -{4,5}[ ]?END[A-Z0-9 ]{1,50}-{4,5}
      | (?:(?:\s|\\[nr]|[>"',])*+(?:[\w+/=]{16,}+|[\w+/=]++(?!.)|(?:Proc|DEK)-.*))++ ))"""

# The ways in which a value can follow any kind of name.
_AFTER_NAME = (
    # const apiKey: string = "x", secret = getenv("S", "x")
    rf"""{_ASSIGN} (?:[\w.]{{1,40}}\(["']\w+["'],[ ]?)? {_QUOTED}""",
    # password: x, where the value ends the line or the setting
    rf"""{_ASSIGN} (?P<bare>{_UNQUOTED}) (?=[ ]*+(?:[\n\#`"',;&()}}]|\Z|\w+=))""",
    # define('DB_PASSWORD', 'x'), setPassword("x"), but not a list of fields
    rf"""(?:["']\]?,\s{{0,40}}(?!.(?:email|name|[a-z]+_[a-z]+).[,\]])|[({{]) {_QUOTED}""",
    # the password is "x", `SECRET` falls back to `'x'`
    rf"""{_CLOSE} (?:[ ]\(?(?:is|was|set|to|as|hard-?coded|defaults?|falls|back|now):?){{0,3}}
        [ ](?:`(?=["']))? {_QUOTED}""",
    # env.SECRET || 'x', Field(default="x"), variable "password" { default = "x" }
    rf"""(?: (?:[^\n;,]|,[ ](?=default)){{0,60}}? | "[ ]\{{[^{{}}]{{0,200}}? ) \s{{0,40}}+
        (?: \|\| | \?[?:] | \bor\b | \)[ ]\{{
          | (?i:default\w{{0,5}}|_or|else|\.fill|\.type)[ ]*+[=:(](?:\|_?\|)? )
        \s{{0,40}}+ {_QUOTED}""",
    # name: DB_PASSWORD, then value: x; <add key="ApiKey" value="x">
    rf"""["']?,?\s{{1,40}}["']?(?:[vV]alue["']?[ ]?[:=][ ]?|--(?:body|value)[ ]){_ARGUMENT}""",
    # <password>x</password>, <key>Password</key><string>x</string>
    r"""(?:["']?(?:[ ][^<>\n]{1,80}")?>|</key>|&gt;) \s{0,40}+ (?:<value>|<string>|<!\[CDATA\[)?
        ([^<>\n]{1,300}?) (?:\]\]>)? \s{0,40}+ (?:<|&lt;)/""",
    # ${DB_PASSWORD:-x}, Pwd={x1};
    r"(?::?[-=:]|=\{(?=[^\s.}]{0,99}[\d;])) ([^\s{}?]{1,200}) \}",
    # ENV DB_PASSWORD x, DB_PASSWORD: x, | JWT_SECRET | x |, requirepass x
    r"""(?:(?<=[A-Z]{3})|(?<=repass)) (?:`?[ ]+\|[ ]+`?|:[ ]|[ ]\?=[ ]|[ ]+)
        ([\w!@\#$%^&*-]{1,200}+) `?(?:[ ]+[|\#]|(?!.))""",
    # password: |, with the value alone on the next line
    r"""["']?[ ]?[:=][ ]?(?:[|>]-?|'{3}|"{3})? \n\s{0,40} ["']?([^\s"':(]++)["']?,?(?!.)""",
)

RULES = (
    # The less sure the name, the more its value must look like a secret.
    *(Rule(_SURE, pattern, is_value) for pattern in _AFTER_NAME),
    *(Rule(_LIKELY, pattern, is_password_or_long) for pattern in _AFTER_NAME),
    *(Rule(_RELATED, pattern, is_key) for pattern in _AFTER_NAME),
    # API_TOKEN=x or ;Pwd=x;, where a value is literal unless it is an argument of a call
    Rule(_SURE, rf"=(?![a-z.]*env|[a-z_][\w.]{{0,80}}[,)]|[a-z]+\.[a-z])({_UNQUOTED})"),
    # passphrase: correct horse battery staple
    Rule(_SURE, rf"[ ]?[=:][ ]?({_PHRASE})(?!.)"),
    # The password for staging is "x"
    Rule(_SURE, rf"""{_LINK}(?<![:|])[ ](?=["']){_QUOTED}"""),
    # token: x1 and more, Authorization: Basic x1
    Rule(_LIKELY, rf"{_ASSIGN}(?:\W?(?i:basic|bearer|token)[ ])?{_VALUE}", is_password_or_long),
    # The token is x1, | password | x1 |, where the value can also look like a hash
    Rule(_LIKELY, rf"{_CLOSE}{_LINK}?[ ](?=\S{{0,40}}\d){_VALUE}", is_password),
    # Any password-like word after the name, in the same sentence, statement or table row
    Rule(_SURE, rf"(?P<words>(?:{_SAME_TOPIC}.)+)", is_password_not_id),
    # A password-like word within four words of a less sure name: auth=("bob", "x1")
    Rule(_LIKELY, rf"(?![./]\w)(?P<words>(?:{_SAME_TOPIC}\S*+[ ]?){{1,4}})", is_password_not_id),
    # A password-like word shortly before a name: "x1".equals(password)
    Rule(_NAME_AHEAD, r"(?P<words>\S+)", is_password_not_id),
    # `x1` is the database password
    Rule(_NAME_AHEAD, rf"{_QUOTED}.[ ]is[ ]the[ ]", is_password),
    # api_keys: or SECRET = (, with values on the next lines
    Rule(_LIKELY, r"""[ :=|>(\["'*-]{1,9}(?P<words>(?:\n[ \t-]*+[^\s:]++(?!.))+)""", is_password),
    # The rows of a table or a CSV file that has a column of secrets
    Rule(_LIKELY, _ROWS, is_password_not_id),
    # Cookie: a=b; sid=<hex>
    Rule(_words("cookie"), r":(?P<words>.+)", is_key),
    # Log in with admin / x1, root:x1 or ("bob@example.com", "x1")
    Rule(_ACCOUNT, rf"{_CLOSE}(?:[ ][/|][ ]|,[ ]?(?=['\"])|(?<=min|oot):){_VALUE}", is_password),
    # The last argument of login("bob", "x") or createHmac("sha256", "x"); bcrypt.hash("x", 10)
    Rule(_CALL, rf"(?:(?<=hash\()|[^()\n]{{1,200}},[ ]?(?=[^,)]{{1,200}}\))){_QUOTED}"),
    # mysqli_connect(host, user, "x1", db)
    Rule(_CALL, r"(?P<words>[^)\n]+)", is_password),
    # new Stripe("<hex>")
    Rule(_words("new ", then=r"[\w.]{1,40}(?<![Ii][Dd])\("), _QUOTED, is_key),
    # Authorization: <any scheme> x1
    Rule(_words("authorization"), rf"{_ASSIGN}\W?[A-Za-z-]{{3,20}}[ ]{_VALUE}", is_password),
    # postgres://bob:x@host, where the password can hold an @
    Rule(_URL, r"[^\s:/]{0,200}+:(?!\d{1,5}[/?])([^\s\"'`]{1,300}?)@(?=[^\s@/\"',;]{1,99}+(?!@))"),
    # https://<key>@host
    Rule(_URL, r"([\w-]{20,200})@", is_password),
    # The path of a webhook
    Rule(_URL, r"(?:hooks\.[\w.]+|[\w./]{1,60}/webhook\w*)/([\w/-]{20,})", is_password),
    # bob:x@tcp(host), jdbc:oracle:thin:bob/x@host
    Rule(_DATA_SOURCE, r"""([^\s:"'`]{1,99}?)@(?!\S{0,99}@tcp)"""),
    # Bearer x1, but not Bearer authentication
    Rule(
        _words("bearer "),
        r"""["'`]?(?![a-z]{1,15}\s)([\w.~+/=-]{6,}(?<!\.))""",
        is_password_or_long,
    ),
    # A JSON Web Token
    Rule(Cue(("eyj",), r"(?<![\w.-])"), r"(eyJ[\w-]{8,}+(?:\.[\w-]*+){2,4})", bool),
    # A password's bcrypt hash
    Rule(_words("$2"), r"[aby]\$\d\d\$([\w./]{50,})", bool),
    # A private key, to its last line, or as far as it goes if it was cut off
    Rule(_PRIVATE_KEY, _KEY_BLOCK, bool),
    # IDENTIFIED BY 'x', ConvertTo-SecureString "x"
    Rule(_words("identified |securestring "), rf"(?i:with[ ]\w+[ ]|by[ ]|-\w+[ ]){{0,4}}{_QUOTED}"),
    # --password x, -passin pass:x, but not "the --token flag"
    Rule(_SECRET_FLAG, rf"(?:=|[ ]pass:|[ ](?!option|[a-z]{{1,5}}(?![\w!@-]))){_ARGUMENT}"),
    # curl -u bob:x, but not docker run -u 1000:1000
    Rule(_USER_FLAG, r"""["']?(?!\d+:\d)[^\s:"']{0,99}:(?!/)([^\s"'`]{1,200})"""),
    # mysql -px, redis-cli -a x, echo x | docker login --password-stdin
    Rule(_COMMAND, _ARGUMENT),
)
