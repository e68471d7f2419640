"""Rank findings for a query, and agents for a task."""
