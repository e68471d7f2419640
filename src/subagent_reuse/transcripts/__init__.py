"""Everything that knows where Claude Code keeps transcripts and what their lines look like."""
