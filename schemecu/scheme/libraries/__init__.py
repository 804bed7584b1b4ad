"""Libraries: finding, compiling, caching and importing them."""
