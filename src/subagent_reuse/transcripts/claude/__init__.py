"""Everything specific to Claude Code: its storage, tool names and hook protocol."""
