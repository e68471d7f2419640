"""The Merkle root of a set of files: one hash that changes if any of them does."""

from collections.abc import Iterable
from hashlib import sha256

from ..model import Snapshot, View


def snapshot(since: int, reads: Iterable[tuple[str, View]]) -> Snapshot:
    """Return a snapshot of the given reads, with their Merkle root."""
    pairs = tuple(reads)
    return Snapshot(since, pairs, root((path, view.digest) for path, view in pairs))


def root(leaves: Iterable[tuple[str, bytes]]) -> bytes:
    """Return the root over (path, digest) leaves, in path order."""
    level = [
        sha256(b"\0" + path.encode() + b"\0" + digest).digest() for path, digest in sorted(leaves)
    ]
    while len(level) > 1:
        pairs = (level[at : at + 2] for at in range(0, len(level), 2))
        level = [sha256(b"\1" + b"".join(pair)).digest() for pair in pairs]
    return level[0] if level else b""
