"""The MCP server, over stdio."""

import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from msgspec import json

from . import __version__
from .config import SERVER_NAME, Config
from .errors import ReuseError
from .text.escaping import inert_json
from .tools import arguments
from .tools.catalog import INSTRUCTIONS, TOOLS
from .tools.service import Service
from .transcripts.registry import asker

# Lets the reply to tools/list go out before the first scan competes for the interpreter.
_SCAN_DELAY = 0.05


class _Handlers:
    def __init__(self, config: Config) -> None:
        self._service = Service(config)
        self._worker = ThreadPoolExecutor(1)  # The service is not thread-safe.
        self._has_started = False

    async def list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        asyncio.get_running_loop().call_later(_SCAN_DELAY, self._worker.submit, self._start)
        tools = [
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=arguments.schema(tool.arguments),
                annotations=types.ToolAnnotations(
                    read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
                ),
            )
            for name, tool in TOOLS.items()
        ]
        return types.ListToolsResult(tools=tools)

    def _start(self) -> None:
        config = self._service.config
        self._service.background.start(time.monotonic())
        if config.team_url and not self._has_started:
            from .team.sharing import Sharing  # Imported late: only teams need it.

            threading.Thread(target=Sharing(config).keep_syncing, daemon=True).start()
        self._has_started = True

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            message = f"There is no tool {params.name!r:.40}. There are: {', '.join(TOOLS)}."
            raise MCPError(types.INVALID_PARAMS, message)
        hello = context.session.client_params
        client = (hello.client_info.name, hello.client_info.version) if hello else ("", "")

        def call() -> str:
            who = asker(*client, dict(context.meta or {}))
            result = self._service.call(params.name, params.arguments or {}, who)
            # OpenCode 2 parses the JSON for a script, whose output is what the model sees. Parsing
            # would undo JSON escapes.
            return inert_json(json.encode(result).decode(), is_parsed=who.client == "opencode")

        try:
            text = await asyncio.wrap_future(self._worker.submit(call))
        except ReuseError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])


def serve(config: Config) -> NoReturn:
    handlers = _Handlers(config)
    server: Server[Any] = Server(
        SERVER_NAME,
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    sys.setswitchinterval(0.0005)  # Keeps tool calls responsive during a background scan.
    asyncio.run(run())
    sys.stdout.flush()
    os._exit(0)  # The client has gone. A scan is safe to cut off, so do not wait for one.
