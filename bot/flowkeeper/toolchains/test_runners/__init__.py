"""One module for each test runner. `registry` lists them."""
