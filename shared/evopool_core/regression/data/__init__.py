"""From a table to the numbers that a search is given: columns, split, scaling and summary."""
