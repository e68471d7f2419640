"""The project on disk, and whether it still is as someone saw it."""
