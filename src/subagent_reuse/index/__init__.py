"""The SQLite index, and the scanner that fills it."""
