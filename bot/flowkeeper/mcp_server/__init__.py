"""`flowkeeper mcp`: the API and external stages, as tools for an agent in an editor."""
