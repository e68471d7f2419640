"""Share findings with a team, through files or PostgreSQL."""
