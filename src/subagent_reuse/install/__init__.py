"""Put the product into Claude Code's configuration, check it there, and take it out again."""
