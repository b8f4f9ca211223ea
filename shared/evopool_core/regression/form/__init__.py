"""A form: the outer shape that a user gives a formula, with named constants and holes."""
