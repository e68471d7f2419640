"""Replay a history, to show what was re-read and to estimate what resuming would have cost."""
