"""Makes untrusted text safe to show to a model or to post."""
