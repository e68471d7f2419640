"""The demo, on a sample project. The subagents are staged, but the real code gives each answer."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from .. import config, hook
from ..tools.service import Service
from ..transcripts.claude.recorder import Recorder
from . import views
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
## Redirect
`callback()` ({_CALLBACK}:3) always redirects to `/` after sign-in.

## Session length
A session ends after 15 minutes: `session()` takes `SESSION_MINUTES` from {_LIMITS}:1."""
_SECOND_REPORT = f"`refresh` ({_TOKENS}:1) exchanges the token, but does not extend a session."


class _Billed(Recorder):
    """A conversation whose requests name a model and fill its cache, as real ones do."""

    _cached = 12_000  # the system prompt

    def line(self, **fields: Any) -> Self:
        if fields.get("type") == "assistant":
            fields["message"]["model"] = "claude-opus-5-6"
            fields["message"]["usage"] |= {
                "cache_read_input_tokens": self._cached,
                "cache_creation_input_tokens": self.context - self._cached,
            }
            self._cached = self.context
        return super().line(**fields)


def tell() -> None:
    with told():
        pass
    say("\nThat used a temporary folder, now removed.")
    say("To see what subagents cost you: subagent-reuse report")
    say("To use it for real: subagent-reuse --setup")


@contextmanager
def told() -> Iterator[Service]:
    """Run the demo, then yield its service. The sample project is deleted on exit."""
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
        with closing(Service(config.load(env), waits=True)) as service:
            _story(service, session, env)
            yield service


def _story(service: Service, session: Recorder, env: dict[str, str]) -> None:
    def ask(tool: str, **arguments: object) -> None:
        views.result(tool, service.call(tool, arguments))

    def start(prompt: str, description: str) -> Recorder:
        """Start an explorer as the client does, and show what the hook tells it."""
        agent = session.spawn(prompt, description, "Explore")
        event = {
            "hook_event_name": "SubagentStart",
            "session_id": session.session,
            "transcript_path": str(session.path),
            "agent_id": agent.fields["agentId"],
            "agent_type": "Explore",
        }
        reply = json.loads(hook.answer(json.dumps(event).encode(), env, time.monotonic() + 30))
        briefing = reply["hookSpecificOutput"]["additionalContext"]
        say(briefing, indent=2)
        return agent.line(type="attachment", attachment={"content": [briefing]})

    say(("A sample project, with staged subagents. Every answer comes from the real code.", "dim"))
    heading("1. Claude Code starts an explorer. Nothing is known yet, so it gets only advice")
    agent = start("Explain how sign-in works, from the callback to the session.", "Explore sign-in")
    session.collect(agent.read(_CALLBACK).read(_SESSION).read(_LIMITS), _REPORT)

    heading("2. Its report has answered the next task, and its files are unchanged")
    agent = start("After how many minutes does a session end?", "Find the session length")
    session.collect(agent.read(_SESSION).read(_LIMITS).read(_TOKENS), _SECOND_REPORT)

    heading("3. You, or Claude, can search what agents found")
    ask("recall", query="Where does the callback redirect?")

    heading("4. Someone changes limits.ts. What rested on it is no longer current, and not briefed")
    Path(session.cwd, _LIMITS).write_text("export const SESSION_MINUTES = 60;\n")
    ask("recall", query="session minutes")

    heading("5. If asked, route_task says whether an earlier agent knows a task's files")
    ask("route_task", task="Refresh the token", files=[_CALLBACK, _TOKENS])
