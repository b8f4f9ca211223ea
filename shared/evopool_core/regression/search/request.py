"""What a user asks of a search, checked in the same way for every interface."""

import json
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from evopool_core.checking import first_problem
from evopool_core.errors import option
from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.parsing import built_in
from evopool_core.pool.budget import MAX_EVALUATIONS, MAX_SECONDS
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.regression.form.reading import check_syntax, has_holes
from evopool_core.regression.migrations import REQUEST
from evopool_core.regression.search.settings import MAX_SIZE, PRESETS, Settings
from evopool_core.regression.shapes import ShapeOptions
from evopool_core.regression.typed_loss import read_loss
from evopool_core.regression.units.options import UnitOptions

MAX_SPECIES = 4096
MAX_STARTS = 100
MAX_FOLDS = 50


class FitRequest(ShapeOptions, UnitOptions):
    """A search's budget and settings. What is left out follows from the preset and the table."""

    evaluations: int | None = Field(None, ge=1, le=MAX_EVALUATIONS)
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)
    seed: int = Field(0, ge=0, lt=2**64)
    species: int | None = Field(None, ge=1, le=MAX_SPECIES)
    preset: str = "default"
    settings: dict[str, bool | int | float | str] = Field(default_factory=dict)
    define: tuple[str, ...] = ()
    form: str | None = None
    functions: tuple[str, ...] | None = Field(None, min_length=1)
    loss: str = "auto"
    prefer: Literal["simple", "accurate"] = "simple"
    max_size: int | None = Field(None, ge=1, le=MAX_SIZE)
    no_nesting: tuple[str, ...] = ()
    start_from: tuple[str, ...] = Field((), max_length=MAX_STARTS)
    folds: int | None = Field(None, description="Cross-validate the whole search. 0 is for none.")

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Self:
        return cls(**REQUEST.upgrade(fields, 2 if "loss" in fields else 1))

    @property
    def has_holes(self) -> bool:
        return self.form is not None and has_holes(self.form, read_definitions(self.define))

    def resolved_settings(self) -> Settings:
        return Settings.model_validate(PRESETS[self.preset].model_dump() | self.settings)

    @field_validator("loss", mode="before")
    @classmethod
    def _read_loss(cls, text: Any, info: ValidationInfo) -> Any:
        if not isinstance(text, str):
            raise ValueError(f"{option('loss')} is a name or a formula in y and p, given as text")
        if "define" in info.data:  # else that has the first mistake
            read_loss(text, info.data["define"])
        return text

    @field_validator("folds")
    @classmethod
    def _count_folds(cls, folds: int | None) -> int | None:
        if folds and not 2 <= folds <= MAX_FOLDS:
            raise ValueError(f"{option('folds')} is from 2 to {MAX_FOLDS}, or 0 for none")
        return folds or None

    @field_validator("form")
    @classmethod
    def _read_form(cls, text: str | None) -> str | None:
        if text is not None:
            check_syntax(text)
        return text

    @field_validator("start_from", "define", mode="before")
    @classmethod
    def _allow_one_formula(cls, formulas: Any) -> Any:
        return (formulas,) if isinstance(formulas, str) else formulas

    @field_validator("define")
    @classmethod
    def _read_definitions(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        read_definitions(texts)
        return texts

    @field_validator("functions", "no_nesting", mode="before")
    @classmethod
    def _split_functions(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("functions", "no_nesting")
    @classmethod
    def _know_functions(
        cls, names: tuple[str, ...] | None, info: ValidationInfo
    ) -> tuple[str, ...] | None:
        if names is None:
            return None
        defined = list(map(str, read_definitions(info.data.get("define", ()))))
        given = [name.strip() for name in names]
        wanted = {name if name in defined else built_in(name) or name for name in given}
        for name in sorted(wanted):
            _require_known("function", name, [*FUNCTIONS, *defined])
        return tuple(name for name in (*FUNCTIONS, *defined) if name in wanted)

    @model_validator(mode="after")
    def _know_settings(self) -> Self:
        _require_known("preset", self.preset, list(PRESETS))
        for key in self.settings:
            _require_known("setting", key, list(Settings.model_fields))
        try:
            self.resolved_settings()
        except ValidationError as error:
            raise ValueError(first_problem(error, spell=str)) from None  # a key is no option
        return self


def stored_request(checkpoint: Checkpoint) -> FitRequest:
    return FitRequest.from_stored(json.loads(checkpoint.request))


def _require_known(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
        raise ValueError(f"unknown {kind} {name!r}: {hint}")
