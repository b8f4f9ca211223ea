"""The store and the coordinator."""
