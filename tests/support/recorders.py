"""Write histories as OpenCode 1.19.5 and 2.2.5 and Codex 0.177.3 do."""

import difflib
import itertools
import json
import sqlite3
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from subagent_reuse.transcripts import enabled_clients

_numbers = itertools.count()


class OpenCodeRecorder:
    name, version, sessions, messages = "opencode", "1.19.5", "session", "message"
    tables = """
        CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, time_updated, data);
        CREATE TABLE IF NOT EXISTS part (id, message_id, data);
    """

    def __init__(self, database, cwd, parent=None, title="Chat", version=None, session_id=None):
        self.database, self.cwd, self.id = database, cwd, session_id or f"ses_{uuid.uuid4().hex}"
        row = (self.id, parent, str(cwd), title, version or self.version, time.time() * 1000)
        database.execute(f"INSERT INTO {self.sessions} VALUES (?, ?, ?, ?, ?, ?, NULL)", row)

    @staticmethod
    def storage(home):
        return home / ".local" / "share" / "opencode" / "opencode.db"

    @classmethod
    def new_session(cls, home, cwd, **options):
        cls.storage(home).parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(cls.storage(home), isolation_level=None)
        database.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS {cls.sessions}
                (id PRIMARY KEY, parent_id, directory, title, version, time_updated, revert);
            {cls.tables}
        """)
        return cls(database, cwd, **options)

    def spawn(self, task, name):
        title = f"{name} (@general subagent)"
        return type(self)(self.database, self.cwd, self.id, title).prompt(task)

    def fork(self):
        fork = type(self)(self.database, self.cwd, title="Chat (fork #1)")
        query = f"SELECT * FROM {self.messages} WHERE session_id = ?"
        for old, _, *rest in self.database.execute(query, (self.id,)).fetchall():
            self._copy_parts(old, fork._add_row(*rest))
        return fork

    def undo_from(self, message_id):
        """With None, redo."""
        revert = message_id and json.dumps({"messageID": message_id})
        query = f"UPDATE {self.sessions} SET revert = ? WHERE id = ?"
        self.database.execute(query, (revert, self.id))

    def prompt(self, text):
        return self._message({"type": "text", "text": text}, role="user")

    def notify(self):
        return self._message({"type": "text", "text": "Done.", "synthetic": True}, role="user")

    def say(self, text, **fields):
        return self._message({"type": "text", "text": text}, finish="stop", **fields)

    def compact(self):
        return self.say("So far, so good.", summary=True)

    def read(self, name):
        return self.show(name, Path(self.cwd, name).read_text("utf-8").splitlines())

    def show(self, name, lines):
        body = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        note = f"(End of file - total {len(lines)} lines)"
        output = f"<path>{name}</path>\n<type>file</type>\n<content>\n{body}\n\n{note}\n</content>"
        return self.tool("read", {"filePath": name}, output)

    def edit(self, name, old, new):
        _change(Path(self.cwd, name), old, new)
        return self.tool("edit", {"filePath": name, "oldString": old, "newString": new})

    def patch(self, text):
        return self.tool("apply_patch", {"patchText": text})

    def tool(self, tool, given, output=""):
        state = {"status": "completed", "input": given, "output": output, "metadata": {}}
        return self._message({"type": "tool", "tool": tool, "state": state}, finish="tool-calls")

    def _message(self, part, role="assistant", completed=True, **fields):
        now = time.time() * 1000
        times = {"created": now} | ({"completed": now} if completed else {})
        data = json.dumps({"role": role, "time": times, "agent": "general", **fields})
        key = self._add_row(now, now, data)
        usage = {"type": "step-finish", "tokens": {"input": 9000, "output": 50}}
        parts = [part] if role == "user" else [{"type": "step-start"}, part, usage]
        rows = [(f"{key}{n}", key, json.dumps(one)) for n, one in enumerate(parts)]
        self.database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
        return self

    def _add_row(self, *columns):
        self.last_message_id = f"msg_{next(_numbers):012}"
        row = (self.last_message_id, self.id, *columns)
        marks = ", ".join("?" * len(row))
        self.database.execute(f"INSERT INTO {self.messages} VALUES ({marks})", row)
        return self.last_message_id

    def _copy_parts(self, old, new):
        copy = "INSERT INTO part SELECT :new || id, :new, data FROM part WHERE message_id = :old"
        self.database.execute(copy, {"new": new, "old": old})


class OpenCode2Recorder(OpenCodeRecorder):
    version, sessions, messages = "2.2.5", "session_v2", "session_message"
    tables = """
        CREATE TABLE IF NOT EXISTS session_message
            (id, session_id, type, seq, time_created, time_updated, data);
    """

    def spawn(self, task, name):
        agent = type(self)(self.database, self.cwd, self.id, name)
        return agent.prompt(f"You are a subagent spawned by another session.\n{task}")

    def move(self, cwd):
        previous, self.cwd = {"location": {"directory": str(self.cwd)}}, cwd
        query = "UPDATE session_v2 SET directory = ? WHERE id = ?"
        self.database.execute(query, (str(cwd), self.id))
        return self._add("location-switched", location={"directory": str(cwd)}, previous=previous)

    def prompt(self, text):
        return self._add("user", text=text)

    def notify(self):
        return self._add("synthetic", text="A background job has finished.")

    def say(self, text, **fields):
        return self._reply({"type": "text", "text": text}, **fields)

    def compact(self):
        return self._add("compaction", status="completed", summary="So far, so good.")

    def show(self, name, lines):
        body = "".join(f"\n{number}: {line}" for number, line in enumerate(lines, 1))
        return self.tool("read", {"path": name}, f"Read file {name}, lines 1-{len(lines)}{body}")

    def edit(self, name, old, new):
        _change(Path(self.cwd, name), old, new)
        return self.tool("edit", {"path": name, "oldString": old, "newString": new})

    def patch(self, text):
        return self.tool("patch", {"patchText": text})

    def tool(self, tool, given, output=""):
        state = {"status": "completed", "input": given, "content": [{"text": output}]}
        return self._reply({"type": "tool", "name": tool, "state": state})

    def _reply(self, content, **fields):
        tokens = {"input": 9000, "output": 50}
        return self._add("assistant", agent="general", content=[content], tokens=tokens, **fields)

    def _add(self, kind, completed=True, **fields):
        now = time.time() * 1000
        times = {"created": now} | ({"completed": now} if completed else {})
        self._add_row(kind, next(_numbers), now, now, json.dumps({"time": times, **fields}))
        return self

    def _copy_parts(self, old, new):
        """A message holds its own parts."""


class CodexRecorder:
    name = "codex"

    def __init__(self, folder, cwd, thread="", **header):
        self.id, self.cwd, self._ordinals = str(uuid.uuid4()), cwd, itertools.count()
        self.path = (
            folder / f"rollout-{next(_numbers):012}-{thread and thread + '_'}{self.id}.jsonl"
        )
        self.id = thread or self.id
        usual = {"id": self.id, "session_id": self.id, "cwd": str(cwd), "cli_version": "0.177.3"}
        usual |= {"history_mode": "paginated", "base_instructions": {"text": "Be good. " * 2000}}
        usual |= {"timestamp": datetime.now(UTC).isoformat()}
        self.line("session_meta", usual | header)

    @staticmethod
    def storage(home):
        return home / ".codex" / "sessions"

    @classmethod
    def new_session(cls, home, cwd, **header):
        folder = cls.storage(home) / "2026" / "12" / "25"
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder, cwd, **header)

    def spawn(self, task, name, inherits=()):
        header = {"source": {"subagent": {"thread_spawn": {}}}, "session_id": self.id}
        header |= {"agent_path": "/root/" + name.replace(" ", "_")}
        if inherits:
            header |= {"subagent_history_start_ordinal": len(inherits) + 1}
            header |= {"forked_from_id": self.id}
        agent = type(self)(self.path.parent, self.cwd, **header)
        for record in inherits:
            agent.line(record["type"], record["payload"])
        content = [{"type": "encrypted_content", "encrypted_content": task}]
        agent.line("event_msg", {"type": "task_started"})
        return agent.line("response_item", {"type": "agent_message", "content": content})

    def spawn_plainly(self, task, **header):
        """Start a subagent by the older protocol, which does not encrypt the task."""
        header |= {"source": {"subagent": {"thread_spawn": {}}}, "session_id": self.id}
        agent = type(self)(self.path.parent, self.cwd, parent_thread_id=self.id, **header)
        call = {"tool": "spawn_agent", "receiver_thread_ids": [agent.id], "prompt": task}
        self.item(type="CollabAgentToolCall", **call)
        return agent

    def records(self):
        return [json.loads(line) for line in self.path.read_text("utf-8").splitlines()]

    def fork(self, size=None, thread=""):
        base = {"thread_id": self.path.stem[-36:], "end_byte_offset": size or self.size}
        header = {"history_base": base, "forked_from_id": None if thread else self.id}
        return type(self)(self.path.parent, self.cwd, thread, **header)

    def rewind(self, size):
        return self.fork(size, self.id)

    @property
    def size(self):
        return self.path.stat().st_size

    def prompt(self, text):
        return self.item(type="UserMessage", content=[{"text": text}])

    def notify(self):
        return self.line("event_msg", {"type": "task_started"})

    def say(self, text):
        self.item(type="AgentMessage", content=[{"text": text}])
        self.line("token_usage_record", {"usage": {"input_tokens": 9000, "output_tokens": 50}})
        return self.line("event_msg", {"type": "task_complete"})

    def compact(self):
        return self.line("compacted", {"message": "A summary follows:\nSo far, so good."})

    def read(self, name):
        return self.shell(f"cat {name}", Path(self.cwd, name).read_text("utf-8"))

    def shell(self, command, output, shown=None, exit_code=0):
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
        item |= {
            "cwd": Path(self.cwd).as_uri(),
            "exit_code": exit_code,
            "aggregated_output": output,
        }
        return self.script(item, json.dumps({"output": output}) if shown is None else shown)

    def edit(self, name, old, new):
        diff = _change(Path(self.cwd, name), old, new)
        changes = {str(Path(self.cwd, name)): {"type": "update", "unified_diff": diff}}
        return self.script({"type": "FileChange", "status": "completed", "changes": changes}, "{}")

    def script(self, item, shown):
        self.line("response_item", {"type": "custom_tool_call"})
        self.line("token_usage_record", {"usage": {"input_tokens": 9000, "output_tokens": 50}})
        self.item(**item)
        result = {"type": "custom_tool_call_output", "output": [{"text": shown}]}
        return self.line("response_item", result, metadata={"fallback_token_limit_override": 12000})

    def item(self, **item):
        return self.line("event_msg", {"type": "item_completed", "item": item})

    def line(self, kind, payload, **more):
        record = {"timestamp": datetime.now(UTC).isoformat(), "ordinal": next(self._ordinals)}
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(record | {"type": kind, "payload": payload, **more}) + "\n")
        return self


def new_session(world, kind, **options):
    """Begin a main conversation in a client that has been set up."""
    enabled_clients.put(str(world.data), kind.name, str(kind.storage(world.home)))
    return kind.new_session(world.home, world.project, **options)


def new_agent(world, kind):
    return new_session(world, kind).spawn("Look into it.", "find redirect")


def _change(path, old, new):
    before = path.read_text("utf-8")
    path.write_bytes(before.replace(old, new, 1).encode())
    texts = (before.splitlines(True), path.read_text("utf-8").splitlines(True))
    return "".join(list(difflib.unified_diff(*texts, n=1))[2:])
