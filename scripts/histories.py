"""Make large histories for the benchmark."""

import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

from subagent_reuse.transcripts.claude.recorder import Recorder

_UUID = re.compile(rb"[0-9a-f]{4}(?=[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "or")]
_AGENTS_A_SESSION = 8
_LONG_AGO = time.time() - 90 * 86_400


def multiply(source: Path, target: Path, times: int) -> None:
    """Copy a history several times over into the same projects, with new ids in each copy."""
    for path in source.rglob("*.json*"):
        data = path.read_bytes()
        for copy in range(times):
            mark = b"%04x" % copy
            name = _UUID.sub(mark, str(path.relative_to(source)).encode()).decode()
            name = re.sub(r"(agent-[^./\\]+)\.", rf"\g<1>{copy}.", name)
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(_UUID.sub(mark, data))


class Invented:
    """One project with its files, and a month of agents. Popular files and words follow Zipf's law,
    and a tenth of the less popular files change after they were read."""

    def __init__(self, folder: Path, agents: int) -> None:
        self.project, self.storage = folder / "project", folder / "projects"
        self._dice = dice = random.Random(1)
        self._said: list[str] = []
        self._words = ["".join(dice.choices(_SYLLABLES, k=3)) for _ in range(5000)]
        self._files = [
            f"src/{self._words[n % 8]}/{self._words[n % 40]}/{self._words[n]}.py"
            for n in range(500)
        ]
        for name in self._files:
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text("\n".join(self.words(6) for _ in range(120)) + "\n")
            os.utime(self.project / name, (_LONG_AGO, _LONG_AGO))
        for number in range(agents):
            if number % _AGENTS_A_SESSION == 0:
                self.session = Recorder.new_session(self.storage, str(self.project))
                self.session.clock = time.time() - 600 - 30 * 86_400 * (1 - (number + 1) / agents)
            self._add_agent()
        for name in self._files[50::10]:
            with (self.project / name).open("a") as file:
                file.write("changed\n")
        self._git("init")
        self._git("add", ".")

    def words(self, count: int) -> str:
        return " ".join(self._popular(self._words) for _ in range(count))

    def files(self, count: int) -> list[str]:
        return list(dict.fromkeys(self._popular(self._files) for _ in range(count)))

    def start_agent(self) -> tuple[bytes, bytes]:
        """Record a call that starts an explorer. Return its PreToolUse and SubagentStart events.

        Its task is three questions, each of which names a file and has part of a finding's words.
        """
        session, agent_id = self.session, f"a{self._dice.getrandbits(64):016x}"
        questions = (" ".join(line.split()[:14]) for line in self._dice.sample(self._said, 3))
        given = {"prompt": "\n".join(questions), "description": "Look", "subagent_type": "Explore"}
        call_id = session.call("Agent", given)
        session.result(call_id, f"Async agent launched.\nagentId: {agent_id}")
        common = {"session_id": session.session, "transcript_path": str(session.path)}
        before = {"tool_name": "Agent", "tool_input": given, "tool_use_id": call_id}
        start = {"hook_event_name": "SubagentStart", "agent_id": agent_id, "agent_type": "Explore"}
        return json.dumps(common | before).encode(), json.dumps(common | start).encode()

    def add_many_files(self) -> None:
        """Add 100,000 files that are older than any agent."""
        for number in range(100_000):
            folder = self.project / "lib" / self._words[number % 50] / self._words[number % 2000]
            folder.mkdir(parents=True, exist_ok=True)
            (path := folder / f"{self._words[number % 4999]}_{number}.ts").touch()
            os.utime(path, (_LONG_AGO, _LONG_AGO))
        self._git("add", ".")

    def _git(self, *arguments: str) -> None:
        env = {"PATH": os.defpath, "HOME": str(self.storage)}
        subprocess.run(
            ["git", *arguments], cwd=self.project, env=env, check=True, capture_output=True
        )

    def _popular(self, items: list[str]) -> str:
        return items[int((len(items) + 1) ** self._dice.random()) - 1]

    def _add_agent(self) -> None:
        files = self.files(10)
        agent = self.session.spawn(f"{self.words(40)} {files[0]}", self.words(4))
        for name in files:
            agent.read(name)
        report = [f"- {name} {self.words(25)}" for name in files * 2]
        self._said.append(report[0])
        self.session.collect(agent.say(self.words(30)), "\n".join(report))
