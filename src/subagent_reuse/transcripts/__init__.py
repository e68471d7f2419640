"""Read coding agents' transcripts, and work out what each agent read, changed and said."""
