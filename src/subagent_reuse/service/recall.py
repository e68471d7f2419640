"""`recall` and `findings`: what is known, and which of it still holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..base.paths import ancestors
from ..base.text import clip, one_line
from ..base.words import terms
from ..code.check import Standing, worst
from ..code.targets import Targets
from ..model.findings import ASKED_KINDS, Verdict
from ..model.runs import Run, Status
from ..retrieve import render
from ..retrieve.library import Judged
from ..retrieve.ranking import Likeness, Ranked, Ranking
from .scope import Scope, timestamp
from .tools import Json

_ORDER: tuple[Verdict, ...] = ("current", "unverified", "stale")
_SECTION_CHARS = 7000
_MOST_FILES = 8
_MOST_CHARS = 30_000
_MOST_AMONG = 400


def recall(scope: Scope, query: str, files: Sequence[str] = (), limit: int = 5) -> Json:
    scope.follow(files)
    among = _among(scope, scope.resolve(files)) if files else None
    rankings = [Ranking(scope.library, text) for text in _readings(scope.without_root(query))]
    ranked: dict[int, Ranked] = {}
    for ranking in rankings:
        found = ranking.sections(2 * limit + 6, among)
        ranked |= {
            f.key: f for f in found if f.key not in ranked and ranking.fits(f.matched, f.cover)
        }
    shown: list[tuple[Judged, Standing]] = []
    gists: set[str] = set()
    for found_section in ranked.values():
        if sum(best.verdict == "current" for _, best in shown) > limit:
            break
        section = scope.library.judged(found_section.key)
        best = _best(section, found_section.own)
        if best and best.finding.gist not in gists:
            gists.update(part.finding.gist for part in section.parts if part.verdict == "current")
            shown.append((section, best))
    shown = _without_stale_repeats(shown)
    results = [_result(scope, section, best, rankings[0]) for section, best in shown[:limit]]
    if len(results) < limit and not files:
        told = {section.run.id for section, _ in shown}
        agents = (a for a in rankings[0].agents(limit) if a.run_id not in told and a.is_by_paths)
        fitting = (a for a in agents if a.matched == len(rankings[0].query.concepts))
        results += [_by_paths(scope, agent, rankings[0]) for agent in fitting][
            : limit - len(results)
        ]
    room = _MOST_CHARS
    kept = [result for result in results if (room := room - len(str(result))) >= 0]
    more = max(len(shown), len(results)) - len(kept)
    return {"results": kept} | ({"omitted_at_least": more} if more else {})


def findings(
    scope: Scope, file: str = "", limit: int = 50, include_retracted: bool = False
) -> Json:
    """The `findings` command."""
    scope.follow([file])
    wanted = scope.resolve([file] if file else [])
    keys = _about(scope, wanted) if file else scope.store.findings.keys()
    keys += (
        k
        for p in wanted.files
        for old in scope.former_names(p)
        for k in scope.store.findings.about(old)
    )
    listed = []
    counts: Counter[str] = Counter()
    gists: set[tuple[str, str]] = set()
    for run, standing, status in _standings(scope, keys, include_retracted):
        is_about = any(
            p in wanted.files or set(wanted.folders) & {"", *ancestors(p)} for p in standing.files
        )
        if (is_about or not file) and (standing.finding.gist, status) not in gists:
            gists.add((standing.finding.gist, status))
            counts[status] += 1
            listed.append((status, run, standing))
    listed.sort(key=lambda item: ((*_ORDER, "retracted").index(item[0]), -item[2].finding.moment))
    return {
        "total": len(listed),
        "counts": dict(counts),
        "findings": [
            _head(run, standing)
            | {"status": status, "text": render.titled([render.today(standing)])}
            | _files(scope, [standing])
            for status, run, standing in listed[:limit]
        ],
    }


def _standings(
    scope: Scope, keys: list[int], retracted: bool
) -> Iterator[tuple[Run, Standing, str]]:
    library = scope.library
    for section in map(scope.store.findings.section, keys):
        run = library.run(section.run_id)
        for finding in section.findings if library.with_main or run.role != "main" else ():
            is_retracted = bool(library.correction_of(finding))
            is_remark = finding.kind in ("learning", "compaction") and not finding.is_anchored
            if (
                finding.kind not in ASKED_KINDS
                and not is_remark
                and (retracted or not is_retracted)
            ):
                standing = library.judge.standing(finding, run.id)
                yield run, standing, "retracted" if is_retracted else standing.verdict


def _readings(query: str) -> list[str]:
    """Return the query, and its clauses if it has several."""
    clauses = [clause for clause in re.split(r"[;?\n]|: ", query) if clause.strip()]
    return [query, *clauses[:4]] if len(clauses) > 1 else [query]


def _about(scope: Scope, wanted: Targets, most: int = -1) -> list[int]:
    about = scope.store.findings.about
    keys = [key for path in wanted.files for key in about(path, most)]
    return list(
        dict.fromkeys(keys + [key for f in wanted.folders for key in about(f, most, below=True)])
    )


def _among(scope: Scope, wanted: Targets) -> list[int]:
    """Return the sections about some files, and those of the agents that dealt with them."""
    agents = {agent_id for path in wanted.files for agent_id in scope.roster.holders(path)}
    for folder in wanted.folders:
        agents |= {
            agent.id
            for agent in scope.roster.newest
            if not folder or any(folder in ancestors(own) for own in agent.footprint.folders)
        }
    keys = _about(scope, wanted, _MOST_AMONG)
    for agent in scope.roster.newest_first(agents):
        if len(keys) < 3 * _MOST_AMONG:
            keys += scope.store.findings.keys(scope.store.key(agent.id))
    return keys


def _best(section: Judged, own: list[float]) -> Standing | None:
    """Return the finding that matched best. Of equals, the least sure speaks for them."""
    top = max(own)
    tied = [s for s, weight in zip(section.standings, own, strict=False) if s and weight == top]
    choose = max if top else min  # If only the heading matched, any current part is an answer.
    return choose(tied, key=lambda standing: _ORDER.index(standing.verdict), default=None)


def _without_stale_repeats(shown: list[tuple[Judged, Standing]]) -> list[tuple[Judged, Standing]]:
    distinct: dict[str, tuple[Judged, Standing]] = {}
    for section, best in sorted(shown, key=lambda pair: _ORDER.index(pair[1].verdict)):
        distinct.setdefault(best.finding.gist, (section, best))
    return list(distinct.values())


def _result(scope: Scope, section: Judged, best: Standing, ranking: Ranking) -> Json:
    parts = section.parts
    at = parts.index(best)
    while len(parts) > 1 and sum(len(part.finding.text) for part in parts) > _SECTION_CHARS:
        is_first_farther = at > len(parts) - 1 - at
        parts, at = (parts[1:], at - 1) if is_first_farther else (parts[:-1], at)
    if best.verdict == "current":
        pieces = render.only_current(parts, scope.disk, keep_unverified=True)
        parts = [part for part in parts if part.verdict == "current"]
    else:
        is_mixed = any(part.verdict != best.verdict for part in parts)
        pieces = [render.today(p, render.mark_of(p, scope.disk) * is_mixed) for p in parts]
    text = _excerpt(render.titled(pieces), ranking)
    return _head(section.run, best) | {"text": text} | _files(scope, [best, *parts])


def _head(run: Run, standing: Standing) -> Json:
    finding = standing.finding
    return {
        "agent_id": run.public_id,
        "finding_id": finding.id,
        "source": run.source,
        "kind": finding.kind,
        "last_active": timestamp(run.last_active),
        "said": timestamp(finding.moment / 1000),
        "status": standing.verdict,
    }


def _files(scope: Scope, parts: list[Standing]) -> Json:
    statuses: dict[str, Status] = {}
    for path, status in (item for part in parts for item in part.files.items()):
        statuses[path] = worst(statuses.get(path, "fresh"), status)
    lines = render.lines_by_file(parts)
    ordered = sorted(statuses, key=lambda path: statuses[path] == "fresh")
    files = [
        {"path": scope.disk.spelling(path), "status": statuses[path], "lines": lines.get(path, "")}
        for path in ordered[:_MOST_FILES]
    ]
    more = len(ordered) - len(files)
    return {"files": files} | ({"files_omitted": more} if more else {})


def _by_paths(scope: Scope, agent: Likeness, ranking: Ranking) -> Json:
    """Stand in for a finding when it was an agent's description or paths that matched."""
    run, known, wanted = (
        scope.library.run(agent.run_id),
        scope.store.files(agent.run_id),
        set(ranking.query.terms),
    )
    matches = {path: len(wanted.intersection(terms(path))) for path in known}
    named = [path for path in known if 0 < matches[path] == max(matches.values())]
    return {
        "finding_id": "",
        "agent_id": run.id,
        "source": run.source,
        "kind": "files",
        "last_active": timestamp(run.last_active),
        "status": "unverified",
        "text": one_line(run.label, 200),
        "files": [
            {
                "path": scope.disk.spelling(p),
                "status": scope.disk.status(p, known[p].view),
                "lines": "",
            }
            for p in named[:_MOST_FILES]
        ],
    }


def _excerpt(text: str, ranking: Ranking) -> str:
    """Cut one overlong finding down to the part that matched."""
    if len(text) <= _SECTION_CHARS + 2000:
        return text
    lowered = text.lower()
    places = [
        at for term in ranking.query.terms if (at := lowered.find(term.removesuffix("i"))) >= 0
    ]
    start = min(places, default=0) - 500
    return clip("…" + text[start:] if start > 0 else text, 2000)
