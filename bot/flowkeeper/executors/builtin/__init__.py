"""The built-in agent. Its loop and key stay on the host, and its tools work only through the sandbox."""
