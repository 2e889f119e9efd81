"""Ways in to the service: the connection, the launcher, the MCP adapter and the Python API."""
