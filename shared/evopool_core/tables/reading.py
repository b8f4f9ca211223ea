"""All that decides how a file is read, besides its bytes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from evopool_core.tables.spelling import Mark
from evopool_core.tables.table import ReadOptions


@dataclass(frozen=True)
class Rules:
    """The rules for a table's rows, columns and split that have changed between releases.

    A checkpoint holds only a hash of its data, so a run must go on under the rules it began with.
    """

    fill_merged_cells: bool = True
    refuse_uncalculated_cells: bool = True
    parquet_index_first: bool = True
    na_among_codes_is_a_value: bool = True
    hyphenated_words_are_labels: bool = True  # or else 2-year is an accountant's -2, in years
    skip_totals_anywhere: bool = True  # or else only under the table
    counts_are_inputs: bool = True
    spell_out_signs_in_names: bool = True
    groups_by_name: bool = True
    keep_equal_inputs_together: bool = True
    notice_years_and_panels: bool = True  # or else only dates that rise or fall all the way
    note: str | None = None  # for the user


RULES = Rules()
VERSION_1_RULES = Rules(
    fill_merged_cells=False,
    refuse_uncalculated_cells=False,
    parquet_index_first=False,
    na_among_codes_is_a_value=False,
    hyphenated_words_are_labels=False,
    skip_totals_anywhere=False,
    counts_are_inputs=False,
    spell_out_signs_in_names=False,
    groups_by_name=False,
    keep_equal_inputs_together=False,
    notice_years_and_panels=False,
    note="This run began in evopool 0.1, and keeps the rows, columns and split that it had there.",
)


@dataclass(frozen=True)
class FittedTable:
    """What a model remembers of its own table. Columns go by their folded names."""

    units: Mapping[str, str]  # of each input column, as a row under the header stated them
    levels: Mapping[str, Collection[str]]  # of the columns that held text
    sheet: str | None
    separator: str | None
    decimal: Mark | None


@dataclass(frozen=True)
class Reading:
    options: ReadOptions = field(default_factory=ReadOptions)
    rules: Rules = RULES
    # Set when the file is read for predictions. No row is then dropped as a title or a total.
    fitted: FittedTable | None = None

    def remembered_decimal(self, separator: str | None) -> Mark | None:
        """The fit's decimal mark says nothing of a file of another kind."""
        return self.fitted.decimal if self.fitted and self.fitted.separator == separator else None
