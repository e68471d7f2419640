"""The real OpenCode and Codex, confined to a test's home and to a scripted model on loopback."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import threading
import uuid
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from .claude import ROOT
from .recorders import OpenCodeRecorder

PACKAGES = ROOT / ".clients" / "others" / "node_modules"
PROGRAMS = PACKAGES / ".bin"
_SUMMARY = "## Objective\nGo on."  # OpenCode 2 needs the heading in a compaction's summary.
_NO_MODEL = "http://127.0.0.1:0/v1"  # for commands that ask no model


class Full(NamedTuple):
    """A step that fills the context, so that the client compacts it."""

    step: object


class Until(NamedTuple):
    """A step that is repeated until a request holds some text."""

    text: str
    step: object


class _Client:
    """Plays one script for each conversation, which picks its own by a marker such as [[A]].

    A step is a text, a (tool, input) pair, or a function of the request that returns one.
    """

    programs = PROGRAMS
    without_server = ()  # the flags that let it run although our server does not start

    def __init__(self, world):
        if os.name == "nt" or not (self.programs / self.name).exists():
            pytest.skip(f"The real {self.name} is not installed: run `make clients`.")
        self.world = world
        # OpenCode would download ripgrep if it found none. Codex comes with a copy.
        ripgrep = [path.parent for path in PACKAGES.glob("@openai/*/vendor/*/*/rg")]
        folders = [self.programs, *ripgrep, os.environ["PATH"]]
        os.environ["PATH"] = os.pathsep.join(map(str, folders))
        # Codex sets up no helper programs if its home is inside TMPDIR.
        (world.folder / "tmp").mkdir(exist_ok=True)
        os.environ["TMPDIR"] = str(world.folder / "tmp")

    def play(self, scripts, prompt="Go.", *flags):
        """Run one prompt, and return each script's requests as text."""
        steps = {name: list(script) for name, script in scripts.items()}
        requests = {name: [] for name in scripts}
        client = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = self.rfile.read(int(self.headers["content-length"])).decode()
                step, name = _next_step([], text), client.marker(json.loads(text))
                if name in steps:
                    requests[name].append(text)
                    step = _next_step(steps[name], text)
                step, tokens = (
                    (step.step, 10**7) if isinstance(step, Full) else (step, len(text) // 4)
                )
                frames = client.frames(step(text) if callable(step) else step, tokens)
                body = "".join(f"{frame}\n\n" for frame in frames).encode()
                self.send_response(200)
                self.send_header("content-type", "text/event-stream")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            words, env = self.launch(f"http://127.0.0.1:{server.server_port}/v1")
            try:
                done = subprocess.run(
                    [self.programs / self.name, *words, *flags, f"[[MAIN]] {prompt}"],
                    cwd=self.world.project,
                    env=os.environ | env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    encoding="utf-8",
                    timeout=240,
                )
            finally:
                server.shutdown()
        assert done.returncode == 0, done.stdout + done.stderr
        return requests

    def wait_for_tools(self):
        return []


class OpenCode(_Client):
    name = "opencode"

    def launch(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "scripted"},
            "models": {"model": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {"model": "scripted/model", "enabled_providers": ["scripted"]}
        return ["run"], {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings | {"provider": {"scripted": provider}}),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",  # It installs its plugin SDK at start-up.
        }

    def marker(self, request):
        prompts = [message for message in request["messages"] if message["role"] == "user"]
        found = re.search(r"\[\[(\w+)\]\]", json.dumps(prompts))
        return found and request.get("tools") and found[1]

    def frames(self, step, tokens):
        delta, reason = {"role": "assistant", "content": step}, "stop"
        if not isinstance(step, str):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "function": function}
            delta, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": tokens, "completion_tokens": 20}
        chunks = [
            {"choices": [{"index": 0, "delta": delta}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        ]
        return [f"data: {data}" for data in (*map(json.dumps, chunks), "[DONE]")]

    def delegate(self, task, name, agent_type="general"):
        return [("task", {"description": name, "prompt": task, "subagent_type": agent_type})]

    def resume(self, agent_id, task):
        [(tool, given)] = self.delegate(task, "Go on")
        return tool, given | {"task_id": agent_id}

    def read(self, name, **options):
        return "read", {"filePath": str(self.world.project / name), **options}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run"}

    def search(self, word, name):
        return "grep", {"pattern": word, "path": str((self.world.project / name).parent)}

    def edit(self, name, old, new):
        return "edit", {
            "filePath": str(self.world.project / name),
            "oldString": old,
            "newString": new,
        }

    def go_on(self):
        """Return the flags that continue the last conversation."""
        return ["--continue"]

    def undo_last_turn(self):
        """Do what `/undo` does, through a server of the test's own."""
        session_id, message_id = self.prompts()[-1]
        words, env = [self.programs / self.name, "serve"], self.launch(_NO_MODEL)[1]
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        words += ["--hostname", "127.0.0.1", "--port", str(port)]
        with _running(words, self.world.project, env) as server:
            next(line for line in server.stdout if "listening" in line)
            body = json.dumps({"messageID": message_id})
            with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                headers = {"content-type": "application/json"}
                connection.request("POST", f"/session/{session_id}/revert", body, headers)
                assert connection.getresponse().status == 200

    def prompts(self):
        """Return the session's id and the message's id of each prompt, oldest first."""
        return self._query("SELECT session_id, id FROM message WHERE data ->> 'role' = 'user'")

    def _query(self, query):
        with closing(sqlite3.connect(OpenCodeRecorder.storage(self.world.home))) as database:
            return database.execute(f"{query} ORDER BY time_created").fetchall()

    def ours(self, tool, **arguments):
        return f"subagent-reuse_{tool}", arguments


class OpenCode2(OpenCode):
    programs = ROOT / ".clients" / "opencode2" / "node_modules" / ".bin"

    def launch(self, url):
        words, env = super().launch(url)
        return [*words, "--standalone"], env  # Otherwise it leaves a service running.

    def delegate(self, task, name, agent_type="general"):
        return [("subagent", {"description": name, "prompt": task, "agent": agent_type})]

    def resume(self, agent_id, task):
        [(tool, given)] = self.delegate(task, "Go on")
        return tool, given | {"sessionID": agent_id}

    def read(self, name, **options):
        return "read", {"path": name, **options}

    def shell(self, command):
        return "shell", {"command": command}

    def edit(self, name, old, new):
        return "edit", {"path": name, "oldString": old, "newString": new}

    def ours(self, tool, **arguments):
        call = f'tools["subagent-reuse"].{tool}({json.dumps(arguments)})'
        return "execute", {"code": f"return await {call}"}

    def wait_for_tools(self):
        """Return steps that last until our server is up. Version 2 does not wait for it."""
        return [Until("route_task", self.shell("sleep 0.5"))]

    def undo_last_turn(self):
        session_id, message_id = self.prompts()[-1]
        words = ["api", "--standalone", "post", f"/api/session/{session_id}/revert/stage"]
        words += ["--data", json.dumps({"messageID": message_id})]
        with _running([self.programs / self.name, *words], self.world.project, {}) as client:
            assert client.wait(120) == 0

    def prompts(self):
        return self._query("SELECT session_id, id FROM session_message WHERE type = 'user'")


class Codex(_Client):
    name = "codex"
    without_server = ("-c", "mcp_servers.subagent-reuse.required=false")
    OLDER_MODEL = ("--model", "gpt-5.6-luna")

    def launch(self, url):
        # Its sandbox cannot start in every container, and the scripts only read test files.
        mode = ["--skip-git-repo-check", "--sandbox", "danger-full-access"]
        return ["exec", *self._settings(url), *mode], {"KEY": "scripted"}

    def _settings(self, url):
        settings = [
            'model_provider="scripted"',
            f'model_providers.scripted={{name="scripted", base_url="{url}", env_key="KEY"}}',
            "analytics.enabled=false",
            "check_for_update_on_startup=false",
            "features.plugins=false",
            "mcp_servers.subagent-reuse.required=true",  # A script is too quick for it otherwise.
        ]
        return [word for setting in settings for word in ("-c", setting)]

    def marker(self, request):
        """The last counts, because a fork also has its parent's."""
        sent = [i for i in request["input"] if "user" in i.values() or "recipient" in i]
        return (re.findall(r"\[\[(\w+)\]\]", json.dumps(sent)) or [""])[-1]

    def frames(self, step, tokens):
        key = uuid.uuid4().hex
        if isinstance(step, str):
            item = {"type": "message", "id": f"msg_{key}", "role": "assistant"}
            item |= {"phase": "final_answer", "content": [{"type": "output_text", "text": step}]}
        elif step[0] == "exec":
            item = {"type": "custom_tool_call", "call_id": key, "name": "exec", "input": step[1]}
        else:
            item = {"type": "function_call", "call_id": key, "namespace": "collaboration"}
            item |= {"name": step[0], "arguments": json.dumps(step[1])}
        usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
        events = [
            {"type": "response.created", "response": {"id": key}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": key, "usage": usage}},
        ]
        return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]

    def delegate(self, task, name, **options):
        given = {"task_name": name.lower().replace(" ", "_"), "message": task, **options}
        return [("spawn_agent", given), ("wait_agent", {})]

    def delegate_plainly(self, task, **options):
        """Use the older protocol, which needs the flags `OLDER_MODEL`."""
        spawn = f"tools.multi_agent_v1__spawn_agent({json.dumps({'message': task, **options})})"
        wait = f"tools.multi_agent_v1__wait_agent({{targets: [(await {spawn}).agent_id]}})"
        return [("exec", f"text(await {wait})")]

    def shell(self, command):
        return "exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))"

    def read(self, name):
        return self.shell(f"cat {name}")

    def search(self, word, name):
        return self.shell(f"grep -Hn {word} {name}")

    def edit(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch"
        return "exec", f"text(await tools.apply_patch({json.dumps(patch)}))"

    def go_on(self):
        """Return the words that continue the first conversation."""
        return ["resume", self.first_thread()]

    def first_thread(self):
        return min((self.world.home / ".codex" / "sessions").rglob("rollout-*")).stem[-36:]

    def ours(self, tool, **arguments):
        return "exec", f"text(await tools.mcp__subagent_reuse__{tool}({json.dumps(arguments)}))"

    def trust_hooks(self):
        """Do what Codex does when the user answers "Hooks need review"."""
        with self.app_server() as ask:
            hooks = ask("hooks/list", cwds=[str(self.world.project)])["data"][0]["hooks"]
            value = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            edit = {"keyPath": "hooks.state", "value": value, "mergeStrategy": "upsert"}
            ask("config/batchWrite", edits=[edit])

    def undo_last_turn(self):
        with self.app_server() as ask:
            thread = ask("thread/resume", threadId=self.first_thread())["thread"]
            ask("thread/revert", threadId=thread["id"], beforeTurnId=thread["turns"][-1]["id"])

    @contextmanager
    def app_server(self):
        """Yield a function that makes one request of the server behind Codex's interface."""
        words = [self.programs / self.name, *self._settings(_NO_MODEL), "app-server"]
        with _running(words, self.world.project, {"KEY": "scripted"}) as server:

            def ask(method, **params):
                request = {"id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                reply = next(r for r in map(json.loads, server.stdout) if r.get("id") == method)
                assert "result" in reply, reply
                return reply["result"]

            hello = {"name": "test", "version": "1"}
            ask("initialize", clientInfo=hello, capabilities={"experimentalApi": True})
            yield ask


def _next_step(steps, request):
    while steps and isinstance(steps[0], Until):
        if steps[0].text not in request:
            return steps[0].step
        steps.pop(0)
    if steps:
        return steps.pop(0)
    return _SUMMARY if "## Objective" in request else "Done."


@contextmanager
def _running(words, folder, env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, cwd=folder, env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
