"""The seven operations, for the server and the command line alike. Start at `core.Service`."""
