"""Formulas as users see them: functions, expressions, simplifying and printing."""
