"""Flow, role and configuration formats, and how they are loaded."""
