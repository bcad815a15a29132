"""Detects how a project is set up and tested, and reads its test results."""
