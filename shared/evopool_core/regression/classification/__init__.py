"""What a fit of classes adds to model selection: one choice for all classes, and their scores."""
