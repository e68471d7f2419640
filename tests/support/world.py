"""A project, a history and an index in a test's own folder."""

import json
import os
import subprocess
import time
import uuid
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from subagent_reuse import config, hook
from subagent_reuse.briefing import commands
from subagent_reuse.search import results
from subagent_reuse.store import notes
from subagent_reuse.tools.service import Service
from subagent_reuse.transcripts.claude.recorder import Recorder
from subagent_reuse.transcripts.contract import Asker

from .stdio import PROGRAM

CALLBACK, SESSION, TOKENS = (
    "src/auth/callback.ts",
    "src/middleware/session.ts",
    "src/auth/tokens.ts",
)
INVOICE = "lib/billing/invoice.ts"
SHOP = {
    CALLBACK: "export function callback() {\n  return redirect('/');\n}\n",
    SESSION: "export const maxAge = 900;\n",
    TOKENS: "export const refresh = 1;\n",
    INVOICE: "export const total = 0;\n",
}

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX files or a POSIX shell")


class World:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home = self.folder / "home"
        self.project = self.folder / "shop"
        self.storage = self.home / ".claude" / "projects"
        self.settings = self.home / ".claude" / "settings.json"
        self.data = self.home / ".subagent-reuse"
        self.home.mkdir(exist_ok=True)
        for name, text in SHOP.items():
            self.write(name, text)

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def session(self, cwd=None, age=None, **fields):
        session = Recorder.new_session(self.storage, str(cwd or self.project), **fields)
        session.clock = None if age is None else time.time() - age
        return session.user("Go.")

    def agent(
        self,
        agent_id,
        *files,
        report="Done reading.",
        prompt="Look into it.",
        session=None,
        **options,
    ):
        """Record a finished agent that read some files."""
        session = session or self.session(**options)
        agent = session.spawn(prompt, f"Task of {agent_id}", agent_id=agent_id)
        for name in files:
            agent.read(name)
        session.collect(agent, report)
        return agent

    def start(self, agent_id="a1", prompt="Look into it.", **options):
        """Record the beginning of an agent, for a test to go on with."""
        return self.session(**options).spawn(prompt, f"Task of {agent_id}", agent_id=agent_id)

    def config(self, project=None):
        folders = {"CLAUDE_PROJECTS_DIR": self.storage, "SUBAGENT_DATA_DIR": self.data}
        folders["CLAUDE_PROJECT_PATH"] = project or self.project
        return config.load({name: str(folder) for name, folder in folders.items()})

    def call(self, tool, project=None, **arguments):
        with closing(Service(self.config(project), waits=True)) as service:
            return service.call(tool, arguments)

    def route(self, *files, **arguments):
        return self.call("route_task", task="A task", files=list(files), **arguments)

    def route_from(self, caller, *files, **arguments):
        """Route as a live call from a conversation would."""
        arguments |= {"task": "A task", "files": list(files)}
        self.ids()
        with closing(Service(self.config())) as service:
            asker = Asker("claude", caller.call("route_task", arguments))
            return service.call("route_task", arguments, asker)

    def ids(self, project=None):
        listed = self.call("list_agents", project, include_done=True, limit=500)
        return sorted(agent["agent_id"] for agent in listed["agents"])

    def context(self, agent_id="a1", **arguments):
        return self.call("get_context", agent_id=agent_id, **arguments)

    def files(self, agent_id="a1", **arguments):
        files = self.context(agent_id, max_tokens=20_000, **arguments)["files"]
        return {file.pop("path"): file for file in files}

    def statuses(self, agent_id="a1", **arguments):
        return {path: file["status"] for path, file in self.files(agent_id, **arguments).items()}

    def recall(self, query, **arguments):
        return self.call("recall", query=query, **arguments)["results"]

    def hook(self, event, client="claude"):
        """Return the hook's output for an event, or {}."""
        data = json.dumps(event).encode()
        return json.loads(hook.answer(data, os.environ, time.monotonic() + 60, client) or b"{}")

    def launch(self, prompt, session=None, agent_id=None, **given):
        """Record a call that starts a background agent, and return its SubagentStart event."""
        session, agent_id = session or self.session(), agent_id or f"a{uuid.uuid4().hex[:16]}"
        given = {"prompt": prompt, "description": "A task", "subagent_type": "Explore"} | given
        session.result(session.call("Agent", given), f"Async agent launched.\nagentId: {agent_id}")
        return start_event(session, agent_id, given["subagent_type"])

    def briefing(self, prompt, **given):
        """Return what the hook tells an explorer with this task."""
        return added(self.hook(self.launch(prompt, **given)))

    def findings(self, file="", include_retracted=False):
        """Return what the `findings` command lists."""
        listed = partial(
            results.findings, file=file, limit=500, include_retracted=include_retracted
        )
        return self.in_workspace(listed)["findings"]

    def note(self, text, *files, replaces=""):
        return self.in_workspace(lambda workspace: notes.own_note(workspace, text, files, replaces))

    def retract(self, finding_id, undo=False):
        return self.in_workspace(lambda workspace: notes.retract(workspace, finding_id, undo=undo))

    def briefings(self):
        return self.in_workspace(lambda workspace: commands.briefings(workspace, 500))

    def in_workspace(self, work):
        with closing(Service(self.config(), waits=True)) as service:
            return service.run(work)

    def run(self, *arguments, stdin="", code=0, **env):
        done = subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            cwd=self.project,
            env=os.environ | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=180,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def stored(self):
        """Return every byte in the data folder."""
        return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())

    def git(self, *arguments, cwd=None):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "core.autocrlf=false",
        ]
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=cwd or self.project, check=True, capture_output=True)

    def commit(self, cwd=None):
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            self.git(*arguments, cwd=cwd)


def start_event(session, agent_id, agent_type="Explore"):
    return {
        "hook_event_name": "SubagentStart",
        "session_id": session.session,
        "transcript_path": str(session.path),
        "cwd": session.cwd,
        "agent_id": agent_id,
        "agent_type": agent_type,
    }


def added(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def tick():
    """Wait until a file's time differs from a transcript's, since the disk's clock is coarser."""
    time.sleep(0.02)


def rewrite(path, change):
    """Put each record of a transcript through `change`, which alters it in place."""
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    for record in records:
        change(record)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
