"""CMA-ES with a surrogate, and the coordinate searches between its runs."""
