"""The worker: it leases a task, evolves it and pushes the result back."""
