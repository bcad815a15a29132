"""What runs inside a GitHub Actions job."""
