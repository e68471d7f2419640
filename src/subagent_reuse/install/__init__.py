"""Add subagent-reuse to a client's configuration, check the installation, and remove it.

`installer.py` has the table of clients, and is the place to start.
"""
