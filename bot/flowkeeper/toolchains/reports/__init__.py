"""One module for each format of test results."""
