"""Measure what briefings save, with a real model. docs/performance.md describes the method."""
