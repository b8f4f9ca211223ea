"""A package, so that its modules share one cluster and one browser."""
