"""All that the store, the coordinator and the worker know of what a run searches for."""
