"""Short, accurate formulas for a table of data."""
