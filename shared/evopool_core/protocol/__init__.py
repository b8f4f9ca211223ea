"""What clients, workers and the store say to one another, and the HTTP client that says it."""
