"""The versions of Python, Node, Go and Rust that a project asks for, and how a sandbox gets them."""
