"""The index: SQLite, its migrations, the journal, and the scans that fill it."""
