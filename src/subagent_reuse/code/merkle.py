"""The Merkle tree over an agent's views."""

from collections.abc import Mapping
from hashlib import sha256


def root(leaves: Mapping[str, bytes]) -> bytes:
    """Return the root over (path, digest) leaves, in path order."""
    level = [
        sha256(b"\0" + path.encode() + b"\0" + digest).digest()
        for path, digest in sorted(leaves.items())
    ]
    while len(level) > 1:
        pairs = (level[at : at + 2] for at in range(0, len(level), 2))
        level = [sha256(b"\1" + b"".join(pair)).digest() for pair in pairs]
    return level[0] if level else b""
