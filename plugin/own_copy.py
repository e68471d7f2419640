"""Install the plugin's own copy of the program into a folder, unless this version is there.

The file `ready` in that folder then names the copy's Python. Usage: python -I own_copy.py FOLDER
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def is_ready(base: Path, prefix: str) -> bool:
    try:
        python = (base / "ready").read_text("ascii").strip()
    except (OSError, ValueError):
        return False
    return python.startswith(prefix) and (base / python).exists()


def install(base: Path, prefix: str) -> None:
    for name in ("SIGHUP", "SIGINT", "SIGTERM"):  # Finish even if the client stops waiting.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    # Each attempt has its own folder, as several sessions may start at once.
    folder = base / f"{prefix}{os.getpid()}"
    steps: list[list[str | Path]] = [
        [sys.executable, "-I", "-m", "venv", folder],
        [folder / PYTHON, "-I", "-m", "pip", "install", "-q", ROOT],
    ]
    base.mkdir(parents=True, exist_ok=True)
    log = base / "install.log"
    with log.open("wb") as file:
        failed = any(subprocess.call(step, cwd=base, stdout=file, stderr=file) for step in steps)
    if failed:
        shutil.rmtree(folder, ignore_errors=True)
        sys.exit(f"subagent-reuse could not be installed:\n{log.read_text(errors='replace')}")
    (folder / "ready").write_bytes(f"{folder.name}/{PYTHON}\n".encode())
    (folder / "ready").replace(base / "ready")


def main() -> None:
    base = Path(sys.argv[1]).resolve()
    version = json.loads((ROOT / ".claude-plugin" / "plugin.json").read_bytes())["version"]
    if not is_ready(base, prefix := f"venv-{version}-"):
        install(base, prefix)


if __name__ == "__main__":
    main()
