"""Write histories as OpenCode 1.19.5 and Codex 0.177.3 do, for the tests and the benchmark."""

import difflib
import itertools
import json
import sqlite3
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS session
    (id PRIMARY KEY, parent_id, directory, title, version, time_updated);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);
CREATE INDEX IF NOT EXISTS by_session ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
"""
_numbers = itertools.count()


class OpenCodeRecorder:
    name = "opencode"

    def __init__(self, database, cwd, parent=None, title="Chat", version="1.19.5"):
        self.database, self.cwd, self.id = database, cwd, f"ses_{uuid.uuid4().hex}"
        row = (self.id, parent, str(cwd), title, version, time.time() * 1000)
        database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)

    @staticmethod
    def storage(home):
        return home / ".local" / "share" / "opencode" / "opencode.db"

    @classmethod
    def new_session(cls, home, cwd, **options):
        cls.storage(home).parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(cls.storage(home), isolation_level=None)
        database.executescript(_TABLES)
        return cls(database, cwd, **options)

    def spawn(self, task, name):
        title = f"{name} (@general subagent)"
        return type(self)(self.database, self.cwd, self.id, title).prompt(task)

    def fork(self):
        fork = type(self)(self.database, self.cwd, title="Chat (fork #1)")
        own = self.database.execute("SELECT * FROM message WHERE session_id = ?", (self.id,))
        for old, _, *rest in own.fetchall():
            key = f"{next(_numbers):012}"
            self.database.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?, ?)", (key, fork.id, *rest)
            )
            copy = (
                "INSERT INTO part SELECT :new || id, :new, data FROM part WHERE message_id = :old"
            )
            self.database.execute(copy, {"new": key, "old": old})
        return fork

    def prompt(self, text):
        return self.message({"type": "text", "text": text}, role="user")

    def say(self, text, **fields):
        return self.message({"type": "text", "text": text}, finish="stop", **fields)

    def compact(self):
        return self.say("So far, so good.", summary=True)

    def read(self, name):
        lines = Path(self.cwd, name).read_text("utf-8").splitlines()
        body = "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))
        note = f"(End of file - total {len(lines)} lines)"
        output = f"<path>{name}</path>\n<type>file</type>\n<content>\n{body}\n\n{note}\n</content>"
        return self.tool("read", {"filePath": name}, output, display={"text": "\n".join(lines)})

    def shell(self, command, output):
        return self.tool("bash", {"command": command}, output, exit=0, truncated=False)

    def edit(self, name, old, new):
        _change(Path(self.cwd, name), old, new)
        return self.tool("edit", {"filePath": name, "oldString": old, "newString": new})

    def tool(self, tool, given, output="", **metadata):
        state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
        return self.message({"type": "tool", "tool": tool, "state": state}, finish="tool-calls")

    def message(self, part, role="assistant", completed=True, **fields):
        now, key = time.time() * 1000, f"{next(_numbers):012}"
        times = {"created": now} | ({"completed": now} if completed else {})
        data = json.dumps({"role": role, "time": times, "agent": "general", **fields})
        row = (key, self.id, now, now, data)
        self.database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
        usage = {"type": "step-finish", "tokens": {"input": 9000, "output": 50}}
        parts = [part] if role == "user" else [{"type": "step-start"}, part, usage]
        rows = [(f"{key}{n}", key, json.dumps(one)) for n, one in enumerate(parts)]
        self.database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
        return self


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
        header |= {"subagent_history_start_ordinal": len(inherits) + 1}
        agent = type(self)(self.path.parent, self.cwd, **header)
        for record in inherits:
            agent.line(record["type"], record["payload"])
        content = [{"type": "encrypted_content", "encrypted_content": task}]
        agent.line("event_msg", {"type": "task_started"})
        return agent.line("response_item", {"type": "agent_message", "content": content})

    def fork(self, size=None, thread=""):
        base = {"thread_id": self.path.stem[-36:], "end_byte_offset": size or self.size}
        return type(self)(self.path.parent, self.cwd, thread, history_base=base)

    def rewind(self, size):
        return self.fork(size, self.id)

    @property
    def size(self):
        return self.path.stat().st_size

    def prompt(self, text):
        return self.item(type="UserMessage", content=[{"text": text}])

    def say(self, text):
        self.item(type="AgentMessage", content=[{"text": text}])
        self.line("token_usage_record", {"usage": {"input_tokens": 9000, "output_tokens": 50}})
        return self.line("event_msg", {"type": "task_complete"})

    def compact(self):
        return self.line("compacted", {"message": "A summary follows:\nSo far, so good."})

    def read(self, name):
        return self.shell(f"cat {name}", Path(self.cwd, name).read_text("utf-8"))

    def shell(self, command, output, shown=None):
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
        item |= {"cwd": Path(self.cwd).as_uri(), "exit_code": 0, "aggregated_output": output}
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


def _change(path, old, new):
    before = path.read_text("utf-8")
    path.write_bytes(before.replace(old, new, 1).encode())
    texts = (before.splitlines(True), path.read_text("utf-8").splitlines(True))
    return "".join(list(difflib.unified_diff(*texts, n=1))[2:])
