"""A real PostgreSQL server and a real PgBouncer on loopback, each in a folder of its own.

Run as a module, it exits with 1 if either is not installed.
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
from textwrap import dedent

import psycopg

ROOT = Path(__file__).parents[2]
PASSWORD = "correct-horse-7"
TLS_NAME = (
    "db.example.com"  # in the certificate. It is never looked up: tests give the address too.
)

_OPENSSL = shutil.which("openssl")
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


@cache
def pgbouncer():
    folders = [os.environ.get("PATH", ""), "/usr/sbin", str(ROOT / ".venv/postgresql/bin")]
    return shutil.which("pgbouncer", path=os.pathsep.join(folders))


def _new_folder(files):
    """Return a folder with some files, and the options that run a server there."""
    folder = Path(tempfile.mkdtemp(prefix="postgres-", dir=_TEMPORARY))
    how = {"cwd": folder, "env": {"LC_ALL": "C"}}
    for name, text in files.items():
        (folder / name).write_text(text)
    if os.geteuid() == 0:  # which both servers refuse
        how["user"] = "nobody"
        for path in (folder, *folder.iterdir()):
            shutil.chown(path, "nobody")
    return folder, how


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _start(command, url, how):
    with (how["cwd"] / "log").open("ab") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, **how)
    while process.poll() is None:
        try:
            psycopg.connect(url).close()
            return process
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError((how["cwd"] / "log").read_text())


class Postgres:
    def __init__(self, *, tls=False):
        self._has_tls = tls
        self._programs = programs()
        self._settings = ["unix_socket_directories=", "listen_addresses=127.0.0.1"]
        self._settings += ["fsync=off", f"ssl={tls}"]
        self._numbers = count(1)
        self._process = None

    def __enter__(self):
        self._folder, self._how = _new_folder({"password": PASSWORD})
        options = ["-N", "-U", "admin", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8"]
        command = [self._programs / "initdb", "-D", "data", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)
        if self._has_tls:
            self.certificate = self._folder / "data" / "server.crt"
            request = "req -x509 -newkey rsa:2048 -nodes -keyout data/server.key -days 2"
            names = ["-subj", f"/CN={TLS_NAME}", "-addext", f"subjectAltName=DNS:{TLS_NAME}"]
            command = [_OPENSSL, *request.split(), *names, "-out", self.certificate]
            subprocess.run(command, check=True, capture_output=True, **self._how)
        self.port = _free_port()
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
        self._process = _start(command, self.url(), self._how)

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


class PgBouncer:
    """It pools by transaction, with one connection to the server for each role."""

    def __init__(self, server):
        self._server = server
        self.port = _free_port()

    def __enter__(self):
        settings = f"""
            [databases]
            * = host=127.0.0.1 port={self._server.port}
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {self.port}
            unix_socket_dir =
            auth_type = scram-sha-256
            auth_file = users
            pool_mode = transaction
            default_pool_size = 1
        """
        roles = ("admin", "team_owner", "member_a", "member_b")
        users = "".join(f'"{role}" "{PASSWORD}"\n' for role in roles)
        self._folder, how = _new_folder({"pgbouncer.ini": dedent(settings), "users": users})
        self._process = _start([pgbouncer(), "pgbouncer.ini"], self.url(), how)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    url = Postgres.url


if __name__ == "__main__":
    sys.exit(not (programs() and pgbouncer()))
