"""Interval arithmetic on trees: their bounds, and proofs of their shapes."""
