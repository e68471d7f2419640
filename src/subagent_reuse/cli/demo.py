"""The whole story on a sample project. Only the subagent is staged; every answer is real."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from ..base import config
from ..clients.claude.recorder import Recorder
from ..service.briefings import answer_hook
from ..service.core import Service
from ..service.tools import Json
from . import views
from .terminal import heading, say

_CALLBACK, _SESSION, _TOKENS = (
    "src/auth/callback.ts",
    "src/middleware/session.ts",
    "src/auth/tokens.ts",
)
_FILES = {
    _CALLBACK: "export function callback(req) {\n  signIn(req);\n  return redirect('/');\n}\n",
    _SESSION: "export const session = cookieSession({ maxAge: 15 * MINUTE, rolling: false });\n",
    _TOKENS: "export const refresh = (token) => exchange(token);\n",
    "src/billing/invoice.ts": "export const total = (lines) => sum(lines);\n",
}
_REPORT = f"""\
- {_CALLBACK} always redirected to '/'. It now follows the `next` parameter.
- {_SESSION} ends sessions after 15 minutes and never extends them."""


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
        views.result(tool, service.call(tool, arguments, session.call(tool, arguments)))

    say(("A sample project, with a staged subagent. Every answer comes from the real code.", "dim"))
    heading("1. Claude Code is about to delegate a fix, and asks who knows the files")
    ask("route_task", task="Fix the redirect", files=[_CALLBACK, _SESSION])

    heading("2. A subagent reads both and edits callback.ts. Then comes a related task")
    agent = session.spawn("Fix the redirect after sign-in.", "Fix the sign-in redirect")
    agent.read(_CALLBACK).read(_SESSION).edit(_CALLBACK, "'/'", "req.query.next")
    session.collect(agent, _REPORT)
    ask("route_task", task="Refresh the token", files=[_CALLBACK, _TOKENS])

    heading("3. Someone changes callback.ts, and the same question is asked again")
    changed = Path(session.cwd, _CALLBACK)
    changed.write_text(changed.read_text().replace("req.query.next", "safe(req.query.next)"))
    ask("route_task", task="Refresh the token", files=[_CALLBACK, _TOKENS])

    heading("4. Each finding is checked on its own, so a current one can stand in for an agent")
    ask("recall", query="session.ts minutes parameter", limit=2)

    heading("5. In a new session nobody asks. The hook adds this to the subagent's prompt")
    prompt = f"Users get signed out. Look at {_SESSION} and {_CALLBACK}."
    event = {"tool_name": "Agent", "session_id": "new", "tool_input": {"prompt": prompt}}
    reply: Json = json.loads(answer_hook(json.dumps(event).encode(), env))
    say(
        reply["hookSpecificOutput"]["updatedInput"]["prompt"].removeprefix(prompt).strip(), indent=2
    )

    heading("6. A task about other files gets a new agent")
    ask("route_task", task="Round the totals in src/billing/invoice.ts")
