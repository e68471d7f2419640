"""Tell the agents whose value is that they look with fresh eyes."""

from ..base import lazy
from ..base.text import split_case

_IN_TYPE = lazy.pattern(r"(?<![a-z])(?:review|audit|verif)")
# An audit log or email verification is a feature.
_WORD = (
    r"(?<!email )(?<!mail )(?<!phone )(?<!otp )(?<!product )(?<!customer )(?<!signature )"
    r"(?<!token )(?<!identity )(?<!account )(?<![\w/.-])(?:re-?)?(?:{})(?![\w/(]|\.\w)"
    r"(?![ -](?:log|logs|logging|trails?|tables?|events?|pages?|forms?|screens?|components?|"
    r"endpoints?|codes?$|emails?$|links?|queue|entry|entries|records?|feature|system)\b)"
)
_AS_NOUN = lazy.pattern(
    _WORD.format(r"review(?:er|ing)?|audit(?:or|ing)?|verif(?:y|ying|ier|ication)")
)
_AS_VERB = lazy.pattern(r"(?:\b(?:and|then)|[&,;]) " + _WORD.format("review|audit|verify"))
_WORK = lazy.pattern(
    r"(?:add|address|analy[sz]e|apply|build|change|create|debug|design|document|explain|explore|"
    r"find|fix|implement|investigate|locate|map|migrate|move|plan|refactor|remove|rename|research|"
    r"search|trace|understand|update|wire|write)\b"
)


def wants_independence(agent_type: str, description: str = "") -> bool:
    """Tell whether an agent is to review, audit or verify."""
    if _IN_TYPE.search(split_case(agent_type).lower()):
        return True
    text = description.strip().lower()
    if not any(word in text for word in ("review", "audit", "verif")):
        return False
    return bool((_AS_VERB if _WORK.match(text) else _AS_NOUN).search(text))
