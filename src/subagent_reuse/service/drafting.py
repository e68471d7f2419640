"""Draft the briefing for a task."""

from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from msgspec import structs

from ..base import limits, paths, prior_work, prose
from ..base.text import printable
from ..clients import registry
from ..clients.contract import HookCall
from ..code import targets
from ..code.checkout import Checkout
from ..code.migrations import is_migration
from ..model.runs import Caller
from ..retrieve import briefing
from ..retrieve.briefing import Briefing
from ..retrieve.independence import wants_independence
from ..retrieve.outlines import Outline
from ..retrieve.selection import Selection, Task, select
from .scope import Scope
from .tools import Json

if TYPE_CHECKING:
    from ..code.outline import Entry

MayRead = Callable[[], Callable[[str], bool] | None]

_LONG_LINES = 150  # A shorter file is cheaper to read than to outline.
_MOST_OUTLINES = 4
_PARSED_BYTES = 60_000  # in all. The rest is outlined by indentation, which is quicker.


def refusal(call: HookCall) -> str:
    """Return why a spawn is never briefed, or ""."""
    checks = (
        (prior_work.is_in(call.text), "its prompt has a briefing already"),
        (briefing.OPT_OUT in call.text, f"its prompt says {briefing.OPT_OUT}"),
        (call.is_fork, "a fork has its parent's context already"),
        (
            wants_independence(call.agent_type, call.description),
            "the value of a review, audit or verification is its independence",
        ),
    )
    return next((reason for applies, reason in checks if applies), "")


def drafts(
    scope: Scope, call: HookCall, may_read: MayRead, told: Collection[str] = ()
) -> Iterator[Briefing | str]:
    """Yield a briefing or the reason for none: first without outlines, which take time."""
    prompt = printable(call.text[: limits.TEXT_ARGUMENT_CHARS])
    scope.follow(prose.paths_in(prompt)[: limits.LIST_ITEMS])
    most = scope.config.brief_chars
    with scope.store.transaction(write=False):
        text = f"{call.description}\n\n" * bool(call.description) + scope.without_root(prompt)
        with scope.disk.tree.listing_meanwhile():
            task = Task(scope.library, text)
        wanted = targets.written_in(prompt, scope.project, scope.disk)
        selection = select(task, wanted, call.caller.agent_id, told)

    def draft(outlines: list[Outline]) -> Briefing | str:
        found = briefing.for_spawn(
            selection, outlines, scope.disk, scope.now, most, isolated=call.isolated
        )
        if selection.sections or outlines:
            return found or f"nothing fits into SUBAGENT_BRIEF_CHARS, which is {most}"
        return "no current finding answers the task, and no long file is likely to be read"

    yield draft([])
    if scope.config.outlines and (outlines := _outlines(scope, selection, may_read)):
        yield draft(outlines)


def brief(scope: Scope, task: str, description: str = "", agent_type: str = "") -> Json:
    """The `brief` command."""
    call = HookCall(
        "spawn", Caller(), "", task, agent_type, description, is_fork=agent_type == "fork"
    )
    found: Briefing | str = refusal(call)
    if not found:
        *_, found = drafts(scope, call, lambda: registry.default_rules(scope.config))
    if isinstance(found, str):
        return {"text": "", "reason": found}
    return {"text": found.text, "summary": found.summary, "files": found.files}


def _outlines(scope: Scope, selection: Selection, may_read: MayRead) -> list[Outline]:
    disk = scope.disk
    found: list[Outline] = []
    long = [path for path in selection.files if disk.size(path) > 10 * _LONG_LINES]
    is_allowed = may_read() if long else None
    if is_allowed is None:
        return []
    from ..code import outline

    def may_show(path: str) -> bool:
        is_known = scope.store.readers(path) or f"\0{path}\0" in disk.tree.tracked
        return bool(is_known and is_allowed(f"{disk.root}/{path}"))

    to_parse = _PARSED_BYTES
    for path in long:
        lines = disk.lines(path) if len(found) < _MOST_OUTLINES and may_show(path) else None
        if lines and len(lines) > _LONG_LINES:
            parse = disk.size(path) <= to_parse
            to_parse -= disk.size(path) * parse
            if entries := outline.entries(lines, paths.file_type(path), parse=parse):
                entries = (
                    _without_replaced(disk, path, entries, may_show)
                    if is_migration(path)
                    else entries
                )
                found.append(Outline(disk.spelling(path), len(lines) - (not lines[-1]), entries))
    return found


def _without_replaced(
    disk: Checkout, path: str, entries: "list[Entry]", may_show: Callable[[str], bool]
) -> "list[Entry]":
    """Point past a function that a later migration defines again, rather than into it."""
    kept: list[Entry] = []
    skip_to = 0
    for entry in entries:
        is_function = entry.name and entry.text.lower().startswith("create") and "(" in entry.text
        later = is_function and not entry.depth and disk.last_definition(entry.name, path)
        if later and may_show(later[0]):
            text = f"{entry.name}: outdated, now at {later[0]}:{later[1]}"
            kept.append(structs.replace(entry, name=text, text=text))
            skip_to = entry.last
        elif entry.first > skip_to:
            kept.append(entry)
    return kept
