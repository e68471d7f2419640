"""Check that installing needs no compiler on any supported system.

An installer picks the newest version that fits, and builds it if it has no wheel. So this resolves
the dependencies freely, and then again with those versions and only wheels allowed.

Usage: python -m scripts.wheels
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
SYSTEMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]


def fault(system: str, python: str) -> str:
    """Return the resolver's complaint, or ""."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet"]
    command += ["--python-platform", system, "--python-version", python]
    done = subprocess.run([*command, PROJECT, "--extra", "team"], capture_output=True, text=True)
    if not done.returncode:
        wheels_only = [*command, "-", "--only-binary", ":all:", "--offline"]  # All is cached now.
        done = subprocess.run(wheels_only, input=done.stdout, capture_output=True, text=True)
    return f"FAILED\n{done.stderr}" if done.returncode else ""


def main() -> None:
    targets = list(product(SYSTEMS, PYTHONS))
    with ThreadPoolExecutor(10) as pool:  # The time goes on waiting for the package index.
        faults = dict(zip(targets, pool.map(lambda target: fault(*target), targets), strict=True))
    for (system, python), found in faults.items():
        print(f"{system}, Python {python}: {found or 'wheels only'}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
