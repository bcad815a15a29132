"""The editor of flows and roles."""
