"""A fitted model: its result, its file, its predictions and its exports."""

from evopool_core.regression.model.file import Model

__all__ = ["Model"]
