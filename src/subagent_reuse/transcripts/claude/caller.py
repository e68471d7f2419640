"""Find out who made a tool call, from the transcript that records the call's id.

The session id in the server's environment cannot be used for this: it is wrong after /clear.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from ...model import Caller
from ..contract import Transcript
from .lines import blocks, decode_object, records_in, string

_TAIL_BYTES = 1024 * 1024


def find(call_id: str, transcripts: Iterable[Transcript]) -> tuple[Caller, Transcript] | None:
    needle = call_id.encode(errors="replace")
    for transcript in transcripts:
        tail = _tail(transcript.path)
        at = len(tail)
        while (at := tail.rfind(needle, 0, at)) >= 0:
            start = tail.rfind(b"\n", 0, at) + 1
            end = tail.find(b"\n", at)
            if caller := _caller(tail[start : end if end >= 0 else None], call_id, transcript):
                return caller, transcript
            at = start
    return None


def _caller(data: bytes, call_id: str, transcript: Transcript) -> Caller | None:
    for line in records_in(data):
        content = (
            blocks(decode_object(line.message).get("content")) if line.type == "assistant" else []
        )
        if any(block.get("id") == call_id for block in content):
            return Caller(
                client=transcript.client,
                session=transcript.session or string(line.session_id),
                agent_id=transcript.agent_id,
                is_subagent=bool(transcript.agent_id or line.is_sidechain),
                version=line.client_version,
                cwd=string(line.cwd),
            )
    return None


def _tail(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return file.read(_TAIL_BYTES)
    return b""
