"""What a process tells its operator: logs and measurements."""
