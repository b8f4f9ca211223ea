"""The default method: descents that a model speeds up, and sweeps that leave local minima."""
