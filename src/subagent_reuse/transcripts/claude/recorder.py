"""Write transcripts as the current client does, for the demo, the benchmark and the tests."""

import json
import re
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from ...model import Json


class Recorder:
    """One conversation. Each step is appended to its file at once."""

    def __init__(self, path: Path, cwd: str, session: str, **fields: object) -> None:
        self.path = path
        self.cwd = cwd
        self.session = session
        self.fields = {"version": "2.1.358", **fields}
        self.clock: float | None = None  # None means the real time
        self.context = 12_000
        self.last_line: str | None = None  # the uuid that the next line names as its parent
        path.parent.mkdir(parents=True, exist_ok=True)

    @classmethod
    def new_session(cls, projects_dir: Path, cwd: str, **fields: object) -> Self:
        session = str(uuid.uuid4())
        folder = projects_dir / re.sub("[^A-Za-z0-9]", "-", cwd)
        return cls(folder / f"{session}.jsonl", cwd, session, **fields)

    def spawn(
        self, prompt: str, description: str, agent_type: str = "general-purpose", agent_id: str = ""
    ) -> Self:
        agent_id = agent_id or "a" + uuid.uuid4().hex[:16]
        given = {"prompt": prompt, "description": description, "subagent_type": agent_type}
        path = self.path.parent / self.session / "subagents" / f"agent-{agent_id}.jsonl"
        fields = self.fields | {"isSidechain": True, "agentId": agent_id}
        agent = type(self)(path, self.cwd, self.session, **fields)
        agent.clock = self.clock
        sidecar = {"agentType": agent_type, "description": description}
        agent.write_sidecar(sidecar | {"toolUseId": self.call("Agent", given)})
        return agent.user(prompt)

    def collect(self, agent: "Recorder", report: str) -> None:
        """End a spawned agent with its report."""
        agent.say(report)
        sidecar = json.loads(agent.path.with_suffix(".meta.json").read_text())
        agent.write_sidecar(sidecar | {"finished": True})
        self.clock = agent.clock
        self.result(sidecar["toolUseId"], f"{report}\nagentId: {agent.fields['agentId']}")

    def write_sidecar(self, sidecar: Json) -> None:
        self.path.with_suffix(".meta.json").write_text(json.dumps(sidecar))

    def user(self, content: object, **fields: object) -> Self:
        self.context += len(str(content)) // 4
        return self.line(type="user", message={"role": "user", "content": content}, **fields)

    def say(self, text: str) -> Self:
        return self.reply({"type": "text", "text": text})

    def call(self, tool: str, given: Json) -> str:
        call_id = f"toolu_{uuid.uuid4().hex}"
        self.reply({"type": "tool_use", "id": call_id, "name": tool, "input": given})
        return call_id

    def result(self, call_id: str, text: str, **fields: object) -> Self:
        return self.user(
            [{"type": "tool_result", "tool_use_id": call_id, "content": text, **fields}]
        )

    def read(self, name: str, text: str | None = None, offset: int = 1, limit: int = 0) -> Self:
        """Read a file, from the disk unless its text is given."""
        path = Path(self.cwd, name)
        lines = (path.read_text("utf-8") if text is None else text).split("\n")[offset - 1 :]
        shown = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines[: limit or None], offset))
        part = (
            {"offset": offset, "limit": limit}
            if limit
            else {"offset": offset}
            if offset > 1
            else {}
        )
        return self.result(self.call("Read", {"file_path": str(path), **part}), shown)

    def edit(self, name: str, old: str, new: str) -> Self:
        path = Path(self.cwd, name)
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode(), 1))
        given = {"file_path": str(path), "old_string": old, "new_string": new}
        return self.result(self.call("Edit", given), f"The file {path} has been updated.")

    def reply(self, *content: Json) -> Self:
        usage = {"input_tokens": 3, "cache_read_input_tokens": self.context, "output_tokens": 50}
        message = {"id": f"msg_{uuid.uuid4().hex}", "content": content, "usage": usage}
        return self.line(type="assistant", message={"role": "assistant", **message})

    def line(self, **fields: object) -> Self:
        if self.clock is not None:
            self.clock += 1
        when = datetime.fromtimestamp(self.clock or time.time(), UTC)
        record = {"parentUuid": self.last_line, "sessionId": self.session, "cwd": self.cwd}
        self.last_line = str(uuid.uuid4())
        record |= {"uuid": self.last_line, "timestamp": when.isoformat(timespec="milliseconds")}
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(record | self.fields | fields, separators=(",", ":")) + "\n")
        return self
