"""A scripted model on loopback, for the real Claude Code client to talk to.

The client does everything for real (tools, subagents, hooks, MCP, transcripts); only the model's
replies are scripted, so no account or network is needed.
"""

import json
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Block = str | tuple[str, Json]  # text, or (tool name, tool input)
Step = Block | list[Block] | Callable[[Json], Block | list[Block]]


def text_of(message: Json) -> str:
    """Return all text in an API message, tool results included."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(b["text"] if b["type"] == "text" else text_of(b) for b in content)


class ScriptedModel:
    """A Messages API that plays one script per conversation.

    A conversation picks its script with a marker such as ``[[A]]`` in its first message.
    A callable step receives the request. A script that has run out answers "Done.".
    """

    def __init__(self, scripts: dict[str, list[Step]]) -> None:
        self._scripts = {name: iter(steps) for name, steps in scripts.items()}
        self.requests: dict[str, list[Json]] = {name: [] for name in scripts}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> "ScriptedModel":
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def reply(self, request: Json) -> list[Json]:
        marker = re.search(r"\[\[(\w+)\]\]", text_of(request["messages"][0]))
        step: Step = "Done."
        if marker and marker[1] in self._scripts and request.get("tools"):
            self.requests[marker[1]].append(request)
            step = next(self._scripts[marker[1]], step)
        if callable(step):
            step = step(request)
        return [_block(b) for b in (step if isinstance(step, list) else [step])]


def _block(block: Block) -> Json:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    name, arguments = block
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}


def _events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start = block | {"text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
    yield {"type": "message_stop"}


def _handler_for(model: ScriptedModel) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            request, tokens = json.loads(body), len(body) // 4
            if "count_tokens" in self.path:
                return self._send("application/json", json.dumps({"input_tokens": tokens}))
            content = model.reply(request)
            calls_tool = any(block["type"] == "tool_use" for block in content)
            message = {
                "id": f"msg_{uuid.uuid4().hex}",
                "type": "message",
                "role": "assistant",
                "model": request["model"],
                "content": content,
                "stop_reason": "tool_use" if calls_tool else "end_turn",
                "usage": {"input_tokens": tokens, "output_tokens": 20},
            }
            if not request.get("stream"):
                return self._send("application/json", json.dumps(message))
            frames = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
            return self._send("text/event-stream", "".join(frames))

        def _send(self, content_type: str, text: str) -> None:
            body = text.encode()
            self.send_response(200)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    return Handler
