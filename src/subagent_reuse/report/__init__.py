"""What subagents cost and re-read, and what is known: for the terminal and as a page."""
