"""Measure findings and briefings on a project's own past. docs/performance.md has the method."""
