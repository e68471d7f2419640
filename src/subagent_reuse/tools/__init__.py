"""The seven MCP tools, one file each. `catalog` lists them, and `service` runs them."""
