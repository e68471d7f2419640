"""Briefings: which subagents get one, and which advice and findings go into it."""
