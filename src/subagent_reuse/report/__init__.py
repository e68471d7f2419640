"""The `report` command: what agents cost, what subagent-reuse adds and saves, and the findings."""
