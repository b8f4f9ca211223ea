"""Minimising a user's objective, from Python or for the command line."""
