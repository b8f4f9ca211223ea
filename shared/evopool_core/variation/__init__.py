"""How a tree changes: crossover, mutations, guided growth, pruning, and random trees."""
