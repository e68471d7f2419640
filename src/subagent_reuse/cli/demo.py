"""The whole story on a sample project. Only the subagents are staged; every answer is real."""

import json
import math
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from .. import hook
from ..base import config
from ..clients.claude.recorder import Recorder
from ..clients.contract import Asker
from ..report import summary
from ..service.facade import Service
from ..service.scanner import Progress
from . import report_view, views
from .terminal import heading, say

_CALLBACK, _SESSION, _TOKENS, _LIMITS = (
    "src/auth/callback.ts",
    "src/middleware/session.ts",
    "src/auth/tokens.ts",
    "src/limits.ts",
)
_FILES = {
    _CALLBACK: "export function callback(req) {\n  signIn(req);\n  return redirect('/');\n}\n",
    _SESSION: "export function session() {\n  return cookie({ maxAge: SESSION_MINUTES });\n}\n",
    _TOKENS: "export const refresh = (token) => exchange(token);\n",
    _LIMITS: "export const SESSION_MINUTES = 15;\n",
    "src/billing/invoice.ts": "export const total = (lines) => sum(lines);\n",
}
_REPORT = f"""\
- `callback()` ({_CALLBACK}:1-4) now redirects to the `next` parameter after sign-in.
- `session()` in {_SESSION} ends a sign-in after 15 minutes."""
_SECOND_REPORT = f"""\
- `refresh` ({_TOKENS}:1) exchanges the token without checking its age.
- `SESSION_MINUTES` ({_LIMITS}:1) is 60, so a session lasts an hour."""


class _Billed(Recorder):
    """A conversation whose requests name a model and fill its cache, as real ones do."""

    _cached = 12_000  # the system prompt

    def line(self, **fields: Any) -> Self:
        if fields.get("type") == "assistant":
            fields["message"]["model"] = "claude-opus-5"
            fields["message"]["usage"] |= {
                "cache_read_input_tokens": self._cached,
                "cache_creation_input_tokens": self.context - self._cached,
            }
            self._cached = self.context
        return super().line(**fields)


def tell() -> None:
    with told():
        pass
    say("\nThat used a temporary folder, now removed. To use it for real: subagent-reuse --setup")


@contextmanager
def told() -> Iterator[Service]:
    """Tell the story, and keep its project for a while."""
    with tempfile.TemporaryDirectory(prefix="subagent-reuse-demo-") as name:
        folder = Path(name).resolve()
        for path, text in _FILES.items():
            (folder / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "shop" / path).write_text(text)
        env = {
            "CLAUDE_PROJECT_PATH": str(folder / "shop"),
            "CLAUDE_PROJECTS_DIR": str(folder / "projects"),
            "SUBAGENT_DATA_DIR": str(folder / "data"),
            "CLAUDE_CONFIG_DIR": str(folder / "claude"),
            "SUBAGENT_SCAN_INTERVAL_MS": "0",
        }
        session = _Billed.new_session(folder / "projects", str(folder / "shop")).user("Fix sign-in")
        with closing(Service(config.load(env))) as service:
            _story(service, session, env)
        with closing(Service(config.load(env), patient=True)) as service:
            heading(
                "7. The report prices the staged tokens. With --html it also shows what is known"
            )
            report_view.cost(summary.build(service, all_projects=False, meter=no_meter)[0])
            yield service


def no_meter(_total: int) -> Progress:
    return lambda _done: None


def _story(service: Service, session: Recorder, env: dict[str, str]) -> None:
    def ask(tool: str, **arguments: object) -> None:
        asker = Asker("claude", session.call(tool, arguments))
        views.result(tool, service.call(tool, arguments, asker))

    def change(name: str, old: str, new: str) -> None:
        path = Path(session.cwd, name)
        path.write_text(path.read_text().replace(old, new, 1))

    say(("A sample project, with staged subagents. Every answer comes from the real code.", "dim"))
    heading("1. Claude Code is about to delegate a fix, and asks who knows the files")
    ask("route_task", task="Fix the redirect", files=[_CALLBACK, _SESSION])

    heading("2. A subagent reads three files and edits callback.ts. Then comes a related task")
    agent = session.spawn("Fix the redirect after sign-in.", "Fix the sign-in redirect")
    agent.read(_CALLBACK).read(_SESSION).read(_LIMITS).edit(_CALLBACK, "'/'", "req.query.next")
    session.collect(agent, _REPORT)
    ask("route_task", task="Refresh the token", files=[_CALLBACK, _TOKENS])

    heading("3. Someone adds two lines above callback(). The finding survives, with today's lines")
    change(_CALLBACK, "", "import { signIn } from './sign-in';\n\n")
    ask("recall", query="callback next parameter")
    say("\nThe agent's view of the file is stale all the same, which lowers its score:")
    ask("route_task", task="Refresh the token", files=[_CALLBACK, _TOKENS])

    heading("4. Someone changes a constant in limits.ts. The finding on session() does not survive")
    change(_LIMITS, "15", "60")
    ask("recall", query="session minutes")

    heading("5. In a new session nobody asks. The hook adds this to the subagent's prompt")
    prompt = "Where does callback.ts redirect after sign-in, and when does a session end?"
    later = _Billed.new_session(session.path.parents[1], session.cwd).user("Check sign-in")
    given = {"prompt": prompt, "description": "Trace the end of a session"}
    agent = later.spawn(prompt, given["description"])
    agent.path.unlink()  # Its transcript begins after the hook, with the prompt that it was given.
    call_id = json.loads(agent.path.with_suffix(".meta.json").read_text())["toolUseId"]
    event = {"tool_name": "Agent", "session_id": later.session, "tool_use_id": call_id}
    replies: list[bytes] = []
    hook.answer(json.dumps(event | {"tool_input": given}).encode(), env, replies.append, math.inf)
    briefed = json.loads(replies[-1])["hookSpecificOutput"]["updatedInput"]["prompt"]
    say(briefed.removeprefix(prompt).strip(), indent=2)
    later.collect(agent.user(briefed).read(_SESSION).read(_LIMITS).read(_TOKENS), _SECOND_REPORT)

    heading("6. A task about other files gets a new agent")
    ask("route_task", task="Round the totals in src/billing/invoice.ts")
