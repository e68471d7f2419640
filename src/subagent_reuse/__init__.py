"""Hand what Claude Code's subagents learnt to the next task.

The public interfaces are the MCP tools, the command line and the environment variables.
The modules of this package are internal.
"""

__all__ = ["__version__"]
__version__ = "0.2.0"
