"""The coordinator: it runs the driver loop against storage, for every run that it owns."""
