"""Codex: its transcripts, which it calls *rollout* files, and its hook protocol."""
