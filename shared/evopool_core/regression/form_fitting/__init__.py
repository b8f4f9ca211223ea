"""Fitting a form's constants with no starting values, and reporting on a search within a form."""
