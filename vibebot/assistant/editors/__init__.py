"""The settings that make an editor call vibebot, and the MCP server that it then talks to."""
