"""Units and known constants as a request holds them. Their texts are read with the table."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, field_validator

from evopool_core.checking import Options, Text, paired
from evopool_core.errors import option
from evopool_core.tables.table import MAX_COLUMNS

MAX_UNIT_CHARACTERS, MAX_CONSTANTS = 200, 32
UnitText = Annotated[str, Field(max_length=MAX_UNIT_CHARACTERS)]


class UnitOptions(Options):
    units: dict[Text, UnitText] = Field(default_factory=dict, max_length=MAX_COLUMNS)
    target_unit: UnitText | None = None
    known_constants: dict[Text, UnitText] = Field(default_factory=dict, max_length=MAX_CONSTANTS)

    @property
    def has_units(self) -> bool:
        return bool(self.units) or self.target_unit is not None

    @field_validator("units", mode="before")
    @classmethod
    def _read_units(cls, units: Any) -> Any:
        return _as_texts(paired(units, option("units"), "mass=kg"))

    @field_validator("target_unit", mode="before")
    @classmethod
    def _read_target_unit(cls, unit: Any) -> Any:
        return None if unit is None else str(unit)

    @field_validator("known_constants", mode="before")
    @classmethod
    def _read_constants(cls, constants: Any) -> Any:
        return _as_texts(paired(constants, option("known_constants"), "g=9.81 m/s**2"))


def _as_texts(pairs: Any) -> Any:
    """Numbers, and pint's own units and quantities, print as they would be typed."""
    if not isinstance(pairs, Mapping):
        return pairs
    return {name: "1" if value is None else str(value) for name, value in pairs.items()}
