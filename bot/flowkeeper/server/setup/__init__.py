"""The pages that register a GitHub App by manifest, and change its address."""
