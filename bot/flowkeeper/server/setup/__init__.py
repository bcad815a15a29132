"""The pages that register a GitHub App by manifest."""
