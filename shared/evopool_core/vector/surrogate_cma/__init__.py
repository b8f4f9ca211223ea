"""The default method: CMA-ES with a surrogate, restarts, and coordinate searches between runs."""
