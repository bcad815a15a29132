"""Decides whether a change is proven. Each function returns, or raises Failed, or Need for more evidence."""
