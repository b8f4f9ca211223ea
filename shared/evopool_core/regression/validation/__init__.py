"""What unseen rows tell of a fit: cross-validation and prediction intervals."""
