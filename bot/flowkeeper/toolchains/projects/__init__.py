"""One module for each kind of project that needs no configuration."""
