"""What a worker does with a task: the loop of `neat`, with the default preset's additions."""
