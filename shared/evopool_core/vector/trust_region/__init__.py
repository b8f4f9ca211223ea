"""The fast start: a trust region on models of the value, the residuals and the constraints."""
