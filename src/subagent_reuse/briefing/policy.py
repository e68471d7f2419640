"""Decide which subagents are briefed."""

from collections.abc import Collection

from ..config import Config
from ..text import escaping
from ..text.display import split_case
from ..transcripts.hooks import Task

OPT_OUT = "[no-brief]"

# Parts of "review", "audit" and "verify" in several languages. When in doubt, a task is a review:
# a briefing that is left out costs little, and one that biases a reviewer costs much.
# A leading space matches only the start of a word.
_REVIEW_WORDS = (
    *(" review", " audit", " verif", " vérif", " revis", " révis", " revue", "prüf", " tinjau"),
    *("ревью", "ревиз", "аудит", "провер", "обзор", "рецен"),
    *("レビュー", "監査", "検証", "審査", "审查", "审核", "审计", "审阅", "评审", "审", "審"),
    *("리뷰", "검토", "감사", "검증"),
)
_OPENING_CHARS = 60  # The start of a prompt says what kind of task it is.


def refusal(task: Task, agent_type: str, config: Config, built_in: Collection[str]) -> str:
    """Return why a task gets no briefing, or ""."""
    types = config.brief_types or built_in
    if task.is_fork or agent_type == "fork":
        return "a fork has its parent's context already"
    # If the client encrypts the task, `task.prompt` is the user's prompt instead. Search all of
    # that prompt for review words, not just its opening.
    opening = task.prompt if task.is_hidden else task.prompt[:_OPENING_CHARS]
    if is_review(agent_type, task.description, opening):
        return "the value of a review, audit or verification is its independence"
    if "*" not in types and agent_type.lower() not in types:
        return f"SUBAGENT_BRIEF_TYPES does not list the agent type {agent_type}"
    return prompt_refusal(task.prompt)


def prompt_refusal(prompt: str) -> str:
    if OPT_OUT in prompt:
        return f"its prompt says {OPT_OUT}"
    return "its prompt has a briefing already" if escaping.has_briefing(prompt) else ""


def is_review(*texts: str) -> bool:
    letters = (c if c.isalnum() else " " for c in split_case(" ".join(texts)).lower())
    text = " " + "".join(letters)
    return any(word in text for word in _REVIEW_WORDS)
