"""OpenCode: its database, and the calls of our plugin."""
