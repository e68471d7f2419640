"""What the hook tells a subagent: who gets what, the advice, and the log."""
