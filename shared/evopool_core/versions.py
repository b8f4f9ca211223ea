"""The versions of a stored format, and the way from any earlier one to today's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evopool_core import __version__
from evopool_core.errors import InputError


@dataclass(frozen=True)
class Format:
    """The first step turns version 1 into version 2, and so on. A step is never changed."""

    name: str
    steps: tuple[Callable[[Any], Any], ...] = ()

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def check(self, version: int) -> None:
        """Refuse what a later release stored, or no release did."""
        if not 1 <= version <= self.version:
            raise InputError(
                f"the {self.name} has format version {version}, and evopool {__version__} reads "
                f"up to version {self.version}: upgrade evopool"
            )

    def upgrade(self, stored: Any, version: int) -> Any:
        self.check(version)
        for step in self.steps[version - 1 :]:
            stored = step(stored)
        return stored
