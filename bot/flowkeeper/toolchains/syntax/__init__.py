"""Questions about source code that take a parser to answer."""
