"""`flowkeeper trial`: runs `bugfix` on the bugs that a repository has already fixed, and scores it."""
