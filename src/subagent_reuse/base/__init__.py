"""Text, paths, limits, errors, redaction, private files and configuration."""
