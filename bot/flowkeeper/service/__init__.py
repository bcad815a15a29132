"""Wiring: the web app, the queues and the jobs that they run."""
