"""The project on disk: which repository it is, its files' hashes, and the status rule."""
