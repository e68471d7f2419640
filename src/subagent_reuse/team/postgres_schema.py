"""The team database's format. To change it, append a migration: never edit a released one."""

from typing import TYPE_CHECKING, Any, LiteralString

from ..errors import ReuseError

if TYPE_CHECKING:
    from psycopg import Connection

_LOCK = 0x5AB_A6E7  # any number that other programs are unlikely to take

# A withdrawn record keeps its row with a NULL body, as a tombstone that teammates will fetch.
MIGRATIONS: list[LiteralString] = [
    """
    CREATE SCHEMA IF NOT EXISTS subagent_reuse;
    CREATE TABLE subagent_reuse.format (version integer NOT NULL);
    INSERT INTO subagent_reuse.format VALUES (0);
    ALTER TABLE subagent_reuse.format ENABLE ROW LEVEL SECURITY;
    CREATE POLICY reading ON subagent_reuse.format FOR SELECT USING (true);

    CREATE TABLE subagent_reuse.records (
        repository text COLLATE "C" NOT NULL CHECK (length(repository) <= 200),
        author text COLLATE "C" NOT NULL,
        key text COLLATE "C" NOT NULL CHECK (key ~ '^[a-z0-9-]{1,64}$'),
        body bytea CHECK (length(body) <= 1048576),
        written_in xid8 NOT NULL,
        written_at timestamptz NOT NULL,
        PRIMARY KEY (repository, author, key)
    );
    CREATE INDEX records_by_transaction ON subagent_reuse.records (repository, written_in);

    CREATE FUNCTION subagent_reuse.stamp() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    BEGIN
        IF TG_OP = 'INSERT' THEN
            NEW.author := session_user;
        ELSE
            NEW.repository := OLD.repository;
            NEW.author := OLD.author;
            NEW.key := OLD.key;
        END IF;
        NEW.written_in := pg_current_xact_id();
        NEW.written_at := now();
        RETURN NEW;
    END $$;
    CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON subagent_reuse.records
    FOR EACH ROW EXECUTE FUNCTION subagent_reuse.stamp();

    ALTER TABLE subagent_reuse.records ENABLE ROW LEVEL SECURITY;
    CREATE POLICY reading ON subagent_reuse.records FOR SELECT USING (true);
    CREATE POLICY adding ON subagent_reuse.records FOR INSERT WITH CHECK (author = session_user);
    CREATE POLICY changing ON subagent_reuse.records FOR UPDATE USING (author = session_user);
    """
]


def version(connection: "Connection[Any]") -> int:
    """Return the database's format, which is 0 before it is set up."""
    query = "SELECT FROM pg_tables WHERE schemaname = 'subagent_reuse' AND tablename = 'format'"
    if connection.execute(query).fetchone() is None:
        return 0
    [(found,)] = connection.execute("SELECT max(version) FROM subagent_reuse.format")
    if found > len(MIGRATIONS):
        raise ReuseError(
            f"The team's database was set up by a newer version of subagent-reuse (format {found}; "
            f"this one reads up to {len(MIGRATIONS)}) and was left untouched. Upgrade "
            "subagent-reuse."
        )
    return int(found)


def migrate(connection: "Connection[Any]") -> None:
    """Apply all pending migrations in one transaction."""
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
        for migration in MIGRATIONS[version(connection) :]:
            connection.execute(migration)
            connection.execute("UPDATE subagent_reuse.format SET version = version + 1")
