"""A team's records in PostgreSQL. Only syncing imports this, as it needs the `team` extra."""

import os
import re
import ssl
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, LiteralString

from ..config import POSTGRES_ROUTING
from ..errors import InputError, ReuseError
from ..store.shares import digest
from ..text.display import one_line
from . import postgres_schema, records

try:
    import certifi
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ImportError as missing:
    raise ReuseError(
        "`sync` needs more packages. Install subagent-reuse with its `team` extra: in its clone, "
        "and with the Python that runs it, `python -m pip install '.[team]'`."
    ) from missing

Row = tuple[str, str, bytes | None]  # an author, a key, and a body unless it was withdrawn

_BATCH = 500
_OLDEST_SERVER = 13  # for xid8
_SECRETS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key")
_URL = re.compile(r"postgres(?:ql)?://(?:[^@/]*@)?[^@]*")
_OWN_ROOTS = "%APPDATA%/postgresql/root.crt" if os.name == "nt" else "~/.postgresql/root.crt"
_THIS_MACHINE = ("", "localhost", "127.0.0.1", "::1")
_DEFAULTS = {
    "application_name": "subagent-reuse",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "tcp_user_timeout": "60000",
}
# These settings last one transaction, since a pooler may pass the connection to another client.
_SETTINGS = (
    "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL statement_timeout = '2min';"
    " SET LOCAL synchronous_commit = on"
)
# The second column identifies the cluster, timeline and table. Saved transaction ids are
# meaningless in another cluster, in a recreated table, or after a point-in-time recovery, which
# starts a new timeline.
_ABOUT = """
    SELECT session_user::text,
        concat_ws(' ', (pg_control_system()).system_identifier,
            (pg_control_checkpoint()).timeline_id, 'subagent_reuse.records'::regclass::oid),
        has_table_privilege('subagent_reuse.records', 'INSERT')
            AND current_setting('transaction_read_only') = 'off'
"""
_ALL = "SELECT author, key, body FROM subagent_reuse.records WHERE repository = %(repository)s"
# Fetch changes since a snapshot rather than since a counter value. A counter would miss a
# transaction that got its id early and committed late, but a snapshot lists the transactions that
# were still open.
_SINCE = f"""
    {_ALL} AND written_in >= pg_snapshot_xmax(%(since)s::pg_snapshot)
        AND written_in < pg_snapshot_xmax(%(now)s::pg_snapshot)
    UNION ALL
    {_ALL} AND written_in = ANY (%(open)s::xid8[])
"""
_OWN = "repository = %s AND author = session_user AND body IS NOT NULL"
_SEND = """
    INSERT INTO subagent_reuse.records AS old (repository, key, body)
    SELECT %s, * FROM unnest(%s::text[], %b::bytea[]) ORDER BY 2
    ON CONFLICT (repository, author, key) DO UPDATE SET body = excluded.body
    WHERE old.body IS DISTINCT FROM excluded.body
"""


class Address:
    """A server's URL. `shown` and `fingerprint` reveal nothing about the password."""

    def __init__(self, url: str) -> None:
        # Keep the password out of error messages: libpq's errors quote the URL, and libpq can
        # mistake part of a password with special characters for the host.
        try:
            parts = conninfo_to_dict(url) if _URL.fullmatch(url) else None
        except (psycopg.Error, ValueError):
            parts = None
        if parts is None or not re.fullmatch(r"[\d,]*", str(parts.get("port", ""))):
            raise InputError(
                "SUBAGENT_TEAM_URL must look like postgresql://ROLE:PASSWORD@HOST:PORT/DATABASE. "
                "In a password, write @ as %40, / as %2F, % as %25 and a space as %20."
            )
        self._url = url
        self.parts: dict[str, Any] = parts
        public = {name: value for name, value in parts.items() if name not in _SECRETS}
        routing = {name.removeprefix("PG"): os.environ.get(name, "") for name in POSTGRES_ROUTING}
        host = public.get("hostaddr") or routing["HOSTADDR"] or public.get("host")
        host = host or routing["HOST"] or public.get("service") or routing["SERVICE"] or "localhost"
        port = public.get("port") or routing["PORT"]
        database = public.get("dbname") or routing["DATABASE"]
        self.shown = f"{host}{f':{port}' * bool(port)}/{database}"
        self.fingerprint = digest(ascii((sorted(public.items()), routing)).encode())

    def tls(self) -> dict[str, str]:
        """Return safer defaults for the TLS settings that the user has not set.

        By default libpq falls back to plain text, and does not trust the system's certificate
        authorities.
        """
        settings = self._settings()
        hosts = f"{settings['host']},{settings['hostaddr']}".split(",")
        is_local = all(host in _THIS_MACHINE or host.startswith(("/", "@")) for host in hosts)
        is_chosen = self.parts.get("sslmode") or os.environ.get("PGSSLMODE")
        if settings["sslmode"] == "prefer" and not (is_local or is_chosen):
            return {"sslmode": "require"}
        own_roots = os.path.expanduser(os.path.expandvars(_OWN_ROOTS))
        has_roots = settings["sslrootcert"] or os.path.exists(own_roots)
        if settings["sslmode"] == "verify-full" and not has_roots:
            return {"sslrootcert": ssl.get_default_verify_paths().cafile or certifi.where()}
        return {}

    def _settings(self) -> dict[str, str]:
        """Return the settings that libpq merges from the URL, environment and service file.

        The invalid port makes the attempt fail before anything is contacted.
        """
        attempt = psycopg.pq.PGconn.connect_start(make_conninfo(self._url, port="none").encode())
        try:
            given = {
                option.keyword.decode(): os.fsdecode(option.val or b"") for option in attempt.info
            }
        finally:
            attempt.finish()
        return defaultdict(str, given)

    def explain(self, error: psycopg.Error) -> str:
        reason = error.diag.message_primary or str(error).partition("\n")[0]
        for secret in filter(None, map(self.parts.get, _SECRETS)):
            reason = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[redacted]", reason)
        reason = one_line(reason, 400).rstrip(".")
        if "SSL was required" in reason:
            reason += ". To do without TLS, add ?sslmode=disable to SUBAGENT_TEAM_URL"
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            reason += ". Its owner grants access, as docs/teams.md shows"
        return f"Could not sync with {self.shown}: {reason}. Nothing is lost by trying again."


class Team:
    """One repository's records, as one role sees them."""

    def __init__(self, connection: psycopg.Connection[Any], repository: str) -> None:
        self._connection = connection
        self._repository = repository
        [(role, table, may_write)] = self._rows(_ABOUT)
        self.role: str = role
        self.may_write: bool = may_write
        self.identity = f"{records.VERSION} {table} {role!r} {repository!r}"

    def has_reached(self, snapshot: str) -> bool:
        """Tell whether the server is at or past a saved snapshot. After a restore it may not be."""
        query = "SELECT pg_snapshot_xmax(pg_current_snapshot()) >= pg_snapshot_xmax(%s)"
        return not snapshot or bool(self._rows(query, snapshot)[0][0])

    def fetch(self, since: str, take: Callable[[list[Row]], None]) -> str:
        """Pass the rows committed after the snapshot `since` to `take`, in batches.

        Return the snapshot to use as `since` next time.
        """
        with _transaction(self._connection, "REPEATABLE READ, READ ONLY"):
            [(now,)] = self._connection.execute("SELECT pg_current_snapshot()::text")
            values = {"repository": self._repository, "since": since, "now": now}
            values["open"] = "{" + since.rpartition(":")[2] + "}"
            with self._connection.cursor("records", binary=True) as cursor:
                cursor.execute(_SINCE if since else _ALL, values)
                while rows := cursor.fetchmany(_BATCH):
                    take(rows)
        return str(now)

    def own_of_version_1(self) -> list[Row]:
        query = (
            f"SELECT author, key, body FROM subagent_reuse.records WHERE {_OWN} AND key !~ '-2$'"
        )
        return self._rows(query, self._repository)

    def send(self, bodies: dict[str, bytes | None]) -> None:
        """Write this role's records, by key, in one transaction. A body of None withdraws one."""
        self._rows(_SEND, self._repository, [*bodies], [*bodies.values()])

    def withdraw_all(self) -> int:
        query = f"UPDATE subagent_reuse.records SET body = NULL WHERE {_OWN} RETURNING 1"
        return len(self._rows(query, self._repository))

    def _rows(self, query: LiteralString, *values: object) -> list[Any]:
        with _transaction(self._connection):
            cursor = self._connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else []


@contextmanager
def connect(address: Address, repository: str) -> Iterator[Team]:
    """Set the database up or migrate it, if that is needed."""
    parts: dict[str, Any] = _DEFAULTS | address.tls() | address.parts | {"client_encoding": "utf8"}
    try:
        # Disable prepared statements: they would stay on a pooled connection for the next client.
        with closing(
            psycopg.connect(autocommit=True, prepare_threshold=None, **parts)
        ) as connection:
            if connection.info.server_version < _OLDEST_SERVER * 10_000:
                raise ReuseError(f"{address.shown} must run PostgreSQL {_OLDEST_SERVER} or later.")
            with _transaction(connection):
                _bring_up_to_date(connection, address)
            yield Team(connection, repository)
    except psycopg.Error as error:
        raise ReuseError(address.explain(error)) from None


@contextmanager
def _transaction(
    connection: psycopg.Connection[Any], isolation: LiteralString = "READ COMMITTED"
) -> Iterator[None]:
    with connection.transaction():
        connection.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}; {_SETTINGS}")
        yield


def _bring_up_to_date(connection: psycopg.Connection[Any], address: Address) -> None:
    found = postgres_schema.version(connection)
    if found < len(postgres_schema.MIGRATIONS):
        try:
            postgres_schema.migrate(connection)
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
            raise ReuseError(
                f"The database {address.shown} has yet to be {'migrated' if found else 'set up'}, "
                "which this role may not do. Have its owner run `subagent-reuse sync --set-up`."
            ) from None
