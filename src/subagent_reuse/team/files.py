"""Share findings through files: the `export` and `import` commands."""

import codecs
import io
import os
from collections.abc import Iterator

from msgspec import Struct, json

from .. import limits, private_files
from ..errors import ReuseError
from ..store.formats.records_1 import RetractionRecord
from ..store.journal import Import
from ..store.shares import FILES, Shares, digest
from ..store.workspace import Workspace
from ..text.display import one_line
from ..text.redact import scrub
from . import records
from .incoming import Incoming
from .outgoing import Outgoing
from .records import BadRecordError, Record


class Tally(Struct):
    findings: int = 0
    retractions: int = 0
    withdrawals: int = 0

    def add(self, record: Record | None) -> None:
        if record is None:
            self.withdrawals += 1
        elif isinstance(record, RetractionRecord):
            self.retractions += 1
        else:
            self.findings += len(record.findings)


class Exported(Struct):
    exported: Tally
    unfit: int
    kept_in: int


class Imported(Struct):
    imported: Tally
    known: Tally


def export(workspace: Workspace, path: str) -> Exported:
    outgoing, tally, lines = Outgoing(workspace), Tally(), []
    for record in outgoing.everything():
        tally.add(record)
        lines.append(json.encode(record) + b"\n")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as a pipe
            with open(path, "wb") as file:
                file.writelines(lines)
        else:
            private_files.replace(os.path.realpath(path), b"".join(lines))
    except OSError as error:
        raise ReuseError(f"Could not write {path}: {error.strerror}.") from error
    return Exported(tally, outgoing.unfit, outgoing.kept_in)


def read(path: str) -> dict[str, Record]:
    """Return a file's records, each under a hash of its content."""
    found = {}
    for number, line in enumerate(_lines(path), 1):
        try:
            if line:
                record = records.decode(line)
                found[digest(json.format(line, indent=-1))] = record
        except BadRecordError as error:
            raise ReuseError(f"{path}, line {number}: {error}. Nothing was imported.") from error
    return found


def import_(workspace: Workspace, path: str, found: dict[str, Record]) -> Imported:
    shares, incoming = Shares(workspace.store), Incoming(workspace)
    result, new = Imported(Tally(), Tally()), []
    for key, record in found.items():
        if shares.receipt(FILES, key) or incoming.is_own(record):
            result.known.add(record)
        else:
            result.imported.add(record)
            new.append(incoming.arrival(record, key, key))
    if new:
        name = one_line(scrub(os.path.basename(path)), 50) or "without a name"
        workspace.opened.index.journal.add(Import(workspace.store.project, name, new))
    return result


def _lines(path: str) -> Iterator[bytes]:
    data = bytearray()
    try:
        with open(path, "rb") as file:
            while len(data) <= limits.IMPORT_BYTES and (chunk := file.read(limits.MIB)):
                data += chunk
    except OSError as error:
        raise ReuseError(f"Could not read {path}: {error.strerror}.") from error
    if len(data) > limits.IMPORT_BYTES:
        most = limits.IMPORT_BYTES // limits.MIB
        raise ReuseError(f"{path} is larger than {most} MiB. Split it between lines.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell saves text
        data = bytearray(data.decode("utf-16", "replace").encode())
    # Concatenated files can have a BOM at the start of any line.
    return (line.removeprefix(codecs.BOM_UTF8).strip() for line in io.BytesIO(data))
