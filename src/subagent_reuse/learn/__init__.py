"""Turn a conversation's events into views and findings. Nothing here knows a client's format."""
