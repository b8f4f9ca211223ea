"""Where a minimum is looked for: the parameters, their box and the constraints."""
