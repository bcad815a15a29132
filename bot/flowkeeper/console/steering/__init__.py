"""Starting and steering runs, the queue and the schedules."""
