"""What does an agent step: the built-in agent, or the operator's command."""
