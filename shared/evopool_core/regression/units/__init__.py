"""Units and known constants: a search over dimensionless groups, in coherent units."""
