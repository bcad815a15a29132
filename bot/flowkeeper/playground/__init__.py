"""A local stand-in for GitHub and a scripted model, for the demo and the tests."""
