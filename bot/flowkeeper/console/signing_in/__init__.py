"""Who someone is: GitHub's sign-in, sessions and personal tokens."""
