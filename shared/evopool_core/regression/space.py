"""The variables that the search builds from: the table's columns, unless units are given."""

from collections.abc import Mapping, Sequence

from evopool_core.formula.bounds import Box
from evopool_core.formula.expression import Expression
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.shapes import Shapes


class Space:
    """Model selection sees formulas over the columns, and the search sees them through this."""

    groups: Sequence[Expression] = ()  # the variables, unless they are the columns

    def __init__(self, pure_constants: Mapping[int, float] | None = None) -> None:
        self.pure_constants = pure_constants or {}  # known ones, by column: a number may be one

    def rows(self, rows: Rows) -> Rows:
        """Give the search's inputs and target, weighted so that every error stays as it is."""
        return rows

    def scaling(self, of_columns: TableScaling, sample: Rows, scaled: bool) -> TableScaling:
        return of_columns

    def shapes(self, shapes: Shapes) -> Shapes:
        """Give what the search can prove. Model selection proves the whole."""
        return shapes

    def formula(self, searched: Expression) -> Expression:
        return searched

    def searched(self, formula: Expression) -> Expression:
        return formula

    def simplifier(self, box: Box) -> Simplifier:
        return Simplifier(box)

    def is_consistent(self, formula: Expression) -> bool:
        return True

    def allows(self, formula: Expression) -> bool:
        return True
