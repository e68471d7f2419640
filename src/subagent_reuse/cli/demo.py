"""The whole story on a sample project. Only the subagent is staged; every answer is real."""

import json
import math
import tempfile
from contextlib import closing
from pathlib import Path

from .. import hook
from ..base import config
from ..clients.claude.recorder import Recorder
from ..clients.contract import Asker
from ..service.facade import Service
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
- `callback()` ({_CALLBACK}:1-4) now redirects to the `next` parameter after sign-in.
- `session()` in {_SESSION} ends a sign-in after 15 minutes."""


def tell() -> None:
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
        session = Recorder.new_session(folder / "projects", str(folder / "shop")).user(
            "Fix sign-in"
        )
        with closing(Service(config.load(env))) as service:
            _story(service, session, env)
    say("\nThat used a temporary folder, now removed. To use it for real: subagent-reuse --setup")


def _story(service: Service, session: Recorder, env: dict[str, str]) -> None:
    def ask(tool: str, **arguments: object) -> None:
        asker = Asker("claude", session.call(tool, arguments))
        views.result(tool, service.call(tool, arguments, asker))

    def change(name: str, old: str, new: str) -> None:
        path = Path(session.cwd, name)
        path.write_text(path.read_text().replace(old, new, 1))

    say(("A sample project, with a staged subagent. Every answer comes from the real code.", "dim"))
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
    event = {"tool_name": "Agent", "session_id": "new", "tool_input": {"prompt": prompt}}
    replies: list[bytes] = []
    hook.answer(json.dumps(event).encode(), env, replies.append, math.inf)
    briefed = json.loads(replies[-1])["hookSpecificOutput"]["updatedInput"]["prompt"]
    say(briefed.removeprefix(prompt).strip(), indent=2)

    heading("6. A task about other files gets a new agent")
    ask("route_task", task="Round the totals in src/billing/invoice.ts")
