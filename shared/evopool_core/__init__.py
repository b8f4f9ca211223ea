"""What every evopool process needs. Importing this package loads nothing heavy."""

__version__ = "0.2.0.dev0"
