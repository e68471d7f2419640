"""The real Claude Code client, confined to a test's home and to the scripted model."""

import importlib.util
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from .scripted_model import ScriptedModel, text_of

ROOT = Path(__file__).parents[2]


def client_command(version):
    """Return the client in the claude-agent-sdk wheel, or one that scripts/compat.py fetched."""
    if version == "current":
        package = Path(importlib.util.find_spec("claude_agent_sdk").origin).parent
        return [str(package / "_bundled" / ("claude.exe" if os.name == "nt" else "claude"))]
    packages = ROOT / ".clients" / version / "node_modules" / "@anthropic-ai"
    script = packages / "claude-code" / "cli.js"
    return (
        ["node", str(script)]
        if script.exists()
        else [str(next(packages.glob("claude-code-*/claude")))]
    )


class Claude:
    def __init__(self, world, version):
        self.world = world
        self.version = (99,) if version == "current" else tuple(map(int, version.split(".")))
        self.command = client_command(version)
        folder = Path(self.command[0]).parent
        if os.name != "nt":
            folder = world.home / "bin"
            folder.mkdir()
            (folder / "claude").write_text(f'#!/bin/sh\nexec {shlex.join(self.command)} "$@"\n')
            (folder / "claude").chmod(0o755)
        os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def needs(self, version, what):
        if self.version < version:
            pytest.skip(f"{what} needs a later client")

    @property
    def resuming(self):
        """The variables that this client needs to resume an agent."""
        is_gated = (2, 1, 77) <= self.version < (2, 1, 186)
        return {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"} if is_gated else {}

    def told(self, task="Go.", **options):
        """Return all that a new session's subagent is told with a task."""
        model = self.play({"MAIN": [self.spawn(f"[[SUB]] {task}", **options)], "SUB": ["Went."]})
        return everything_said(model.requests["SUB"][0])

    def do(self, *arguments, stdin="", **env):
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=self.world.project,
            env=os.environ | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def play(self, scripts, *, prompts=None, allow="Edit,Write,Bash", **env):
        """Run one session, with none of our tools allowed unless the settings allow them."""
        flags = ["-p", "--permission-mode", "default", "--allowedTools", allow]
        with ScriptedModel(scripts) as model:
            env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "scripted"}
            if prompts is None:
                self.do(*flags, stdin="[[MAIN]] Go.", **env)
            else:
                flags += [
                    "--verbose",
                    "--input-format",
                    "stream-json",
                    "--output-format",
                    "stream-json",
                ]
                self._converse(flags, prompts, env)
        return model

    def _converse(self, flags, prompts, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(
            [*self.command, *flags], cwd=self.world.project, env=os.environ | env, **pipes
        ) as client:
            for prompt in prompts:
                message = {"type": "user", "message": {"role": "user", "content": prompt}}
                print(json.dumps(message), file=client.stdin, flush=True)
                next(line for line in client.stdout if json.loads(line)["type"] == "result")
            client.communicate(timeout=60)

    def spawn(self, prompt, description="Fix redirect", **more):
        given = {"description": description, "prompt": prompt, "subagent_type": "general-purpose"}
        if self.version > (2, 1, 176):
            given["run_in_background"] = False
        return "Agent" if self.version >= (2, 1, 63) else "Task", given | more

    def read(self, name, **more):
        return "Read", {"file_path": str(self.world.project / name), **more}

    def edit(self, name, old, new):
        return "Edit", {
            "file_path": str(self.world.project / name),
            "old_string": old,
            "new_string": new,
        }


def ours(tool, **arguments):
    return f"mcp__subagent-reuse__{tool}", arguments


def results(request, tool=""):
    """Return the text that each call of a tool gave, up to this request."""
    blocks = [
        b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]
    ]
    calls = {b["id"] for b in blocks if b["type"] == "tool_use" and b["name"].endswith(tool)}
    return [text_of(b) for b in blocks if b["type"] == "tool_result" and b["tool_use_id"] in calls]


def answers(request, tool):
    return [json.JSONDecoder().raw_decode(text)[0] for text in results(request, tool)]


def everything_said(request):
    return "\n".join(map(text_of, request["messages"]))
