"""A fitted model in charts: the page of `evopool fit --report`, and the figure of `plot`."""
