"""All that knows Claude Code's storage, tool names and hook protocol."""
