"""Compiled evaluation, derivatives and least squares."""
