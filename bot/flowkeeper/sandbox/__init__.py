"""Where every repository command and agent tool runs."""
