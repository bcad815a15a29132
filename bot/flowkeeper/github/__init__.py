"""The App's identity and its one client."""
