"""Codex: its rollout files, and its hook protocol."""
