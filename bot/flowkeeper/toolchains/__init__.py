"""How a project is set up and tested, and what its test runner reports."""
