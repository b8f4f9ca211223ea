"""The minimum of a user's objective, as a problem for the pool. `vector/` has the methods."""
