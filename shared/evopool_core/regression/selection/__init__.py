"""Model selection: rescoring, refitting and rounding formulas in float64, and choosing one."""
