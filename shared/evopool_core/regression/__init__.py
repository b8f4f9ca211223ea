"""Finding a formula, as a problem for the pool."""
