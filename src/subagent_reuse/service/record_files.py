"""`export` and `import`."""

import codecs
import io
import os
from collections.abc import Iterator

from msgspec import Raw, Struct

from ..base import limits, private_files
from ..base.errors import ReuseError
from ..base.redact import scrub
from ..base.text import one_line
from ..code.project import Project
from ..store import exchange
from ..store.exchange import BadRecordError, Shared, SharedSection
from ..store.index import Index
from ..store.journal import Import
from ..store.shares import FILES, Shares
from .cleaning import Cleaner
from .outgoing import Outgoing


class Tally(Struct):
    findings: int = 0
    retractions: int = 0
    withdrawals: int = 0

    def add(self, record: Shared | None) -> None:
        if isinstance(record, SharedSection):
            self.findings += len(record.findings)
        elif record:
            self.retractions += 1
        else:
            self.withdrawals += 1


class Exported(Struct):
    exported: Tally
    unfit: int


class Imported(Struct):
    imported: Tally
    known: Tally


def export(index: Index, project: Project, path: str) -> Exported:
    store, tally, lines = index.store(project.key), Tally(), []
    with store.transaction(write=False):
        outgoing = Outgoing(store, project)
        for record in outgoing.everything():
            tally.add(record)
            lines.append(exchange.encode(record) + b"\n")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # such as a pipe
            with open(path, "wb") as file:
                file.writelines(lines)
        else:
            private_files.replace(os.path.realpath(path), b"".join(lines))
    except OSError as error:
        raise ReuseError(f"Could not write {path}: {error.strerror}.") from error
    return Exported(tally, outgoing.unfit)


def read(path: str) -> dict[bytes, Shared]:
    """Return a file's records as they may be stored, each under its encoding."""
    cleaner, records = Cleaner(), {}
    for number, line in enumerate(_lines(path), 1):
        try:
            if line:
                record = cleaner.accept(line)
                records[exchange.encode(record)] = record
        except BadRecordError as error:
            raise ReuseError(f"{path}, line {number}: {error}. Nothing was imported.") from error
    return records


def import_(index: Index, project: Project, path: str, records: dict[bytes, Shared]) -> Imported:
    shares, result, new = index.shares(project.key), Imported(Tally(), Tally()), []
    with shares.store.transaction(write=True):
        index.journal.apply_rest()
        for line, record in records.items():
            if shares.received(FILES, exchange.digest(line))[0] or _is_own(shares, record):
                result.known.add(record)
            else:
                result.imported.add(record)
                new.append(Raw(line))
        if new:
            name = one_line(scrub(os.path.basename(path)), 50) or "without a name"
            index.journal.add(Import(project.key, name, new))
    return result


def _is_own(shares: Shares, record: Shared) -> bool:
    findings = shares.store.findings
    if isinstance(record, SharedSection):
        return all(findings.holder(finding.id) for finding in record.findings)
    return findings.was_corrected_here(record.finding_id, record.at)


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
    # Files that were joined have a BOM in the middle.
    return (line.removeprefix(codecs.BOM_UTF8).strip() for line in io.BytesIO(data))
