"""What runs cost, and what came of them."""
