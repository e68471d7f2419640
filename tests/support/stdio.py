"""The server as a real process, spoken to in raw JSON-RPC."""

import json
import subprocess
import sys

PROGRAM = [sys.executable, "-m", "subagent_reuse"]
TOOL_NAMES = [
    "route_task",
    "get_context",
    "recall",
    "list_agents",
    "register_agent",
    "log_work",
    "mark_done",
]


class ToolError(Exception):
    pass


class Server:
    def __init__(self, command=PROGRAM, **options):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
        self._id = 0

    def __enter__(self):
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.greeting = self.request("initialize", hello)
        self._send({"method": "notifications/initialized"})
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def request(self, method, params=None):
        return self.exchange(method, params)["result"]

    def exchange(self, method, params=None):
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params or {}})
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise BrokenPipeError("The server has gone.")
        return json.loads(line.decode("utf-8"))

    def call(self, tool, call_id=None, **arguments):
        meta = {"_meta": {"claudecode/toolUseId": call_id}} if call_id else {}
        result = self.request("tools/call", {"name": tool, "arguments": arguments, **meta})
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return json.loads(result["content"][0]["text"])

    def settled(self, tool, call_id=None, **arguments):
        """Call a tool until no scan is running."""
        while "index_incomplete" in (result := self.call(tool, call_id, **arguments)):
            pass
        return result

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
