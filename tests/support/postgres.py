"""A real PostgreSQL server on loopback, in a folder of its own.

Run as a module, it exits with 1 if no server is installed.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import count
from pathlib import Path

import psycopg

ROOT = Path(__file__).parents[2]
PASSWORD = "correct-horse-7"

_TEMPORARY = tempfile.gettempdir()  # A test's own folder is closed to the server's user.


@cache  # from before a test empties the PATH
def programs():
    """Return the folder that holds the server's programs, or None."""
    on_path = shutil.which("initdb")
    found = [
        *([Path(on_path).resolve()] if on_path else []),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True),
        *ROOT.glob(".venv/postgresql/bin/initdb"),
    ]
    return found[0].parent if found and os.name != "nt" else None


class Postgres:
    def __init__(self, *, durable=False):
        self._programs = programs()
        self._settings = ["unix_socket_directories=", "listen_addresses=127.0.0.1"]
        self._settings += [] if durable else ["fsync=off"]
        self._numbers = count(1)
        self._process = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir=_TEMPORARY))
        (self._folder / "password").write_text(PASSWORD)
        self._how = {"cwd": self._folder, "env": {"LC_ALL": "C"}}
        if os.geteuid() == 0:  # which the server refuses
            self._how["user"] = "nobody"
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, "nobody")
        options = ["-N", "-U", "admin", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8"]
        command = [self._programs / "initdb", "-D", "data", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        if self._process:
            return
        command = [self._programs / "postgres", "-D", "data", "-p", str(self.port)]
        command += (f"--{setting}" for setting in self._settings)
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._how)
        while self._process.poll() is None:
            try:
                self.connect().close()
                return
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError((self._folder / "log").read_text())

    def crash(self):
        """Stop at once, so that the next start has to recover."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            self._process = None

    def url(self, role="admin", database="postgres"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, role="admin", database="postgres"):
        return psycopg.connect(self.url(role, database), autocommit=True)

    def new_team(self):
        """Make a database with the lines in the manual, and return its name."""
        name = f"team{next(self._numbers)}"
        lines = (ROOT / "docs" / "teams.md").read_text("utf-8").split("```sql\n")[1]
        lines = lines.partition("```")[0].replace("'...'", f"'{PASSWORD}'")
        cluster, _, inside = lines.replace("findings", name).partition(f"\\connect {name}\n")
        with self.connect() as admin:
            for line in filter(str.strip, cluster.splitlines()):
                if name == "team1" or not line.startswith("CREATE ROLE"):
                    admin.execute(line)
        with self.connect(database=name) as admin:
            admin.execute(inside)
        return name

    def add_member(self, role):
        with self.connect() as admin:
            admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}' IN ROLE team_members")


if __name__ == "__main__":
    sys.exit(programs() is None)
