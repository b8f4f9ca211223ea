"""The count of evaluations. A task's share is reserved first, so the limit is never passed."""

import msgspec

from evopool_core.errors import InvalidResultError

MAX_EVALUATIONS = 10**15
MAX_SECONDS = 366 * 24 * 3600
UNLIMITED = 2**53  # the largest count that JSON and Lua keep exactly


class Budget(msgspec.Struct):
    """Always `spent + reserved <= limit`. A run that only the clock ends has no limit."""

    limit: int | None
    spent: int = 0
    reserved: int = 0

    @property
    def available(self) -> int:
        return (UNLIMITED if self.limit is None else self.limit) - self.spent - self.reserved

    def reserve(self, allowance: int) -> None:
        if not 0 < allowance <= self.available:
            raise ValueError(f"cannot reserve {allowance} of {self.available} evaluations")
        self.reserved += allowance

    def settle(self, allowance: int, spent: int) -> None:
        """Charge what a task spent, and free the rest of its allowance."""
        self.reserved -= allowance
        self.spent += spent


def check_spending(allowance: int, spent: int) -> None:
    """Refuse a result that overspends, or one so idle that the run would never end."""
    if not 0 < spent <= allowance:
        raise InvalidResultError(f"the result spent {spent} evaluations of {allowance} allowed")
