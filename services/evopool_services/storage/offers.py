"""Objectives that workers offer and runs need, in the text form of lua/common.lua."""

from collections.abc import Mapping
from typing import NamedTuple, Self


class Need(NamedTuple):
    """What a run asks of a worker. Formulas ask for nothing."""

    objective: str = ""
    version: str = ""  # or its start, until the run's first worker settles it

    @classmethod
    def parse(cls, text: str) -> Self:
        objective, _, version = text.partition("@")
        return cls(objective, version)

    def is_met(self, offers: Mapping[str, str]) -> bool:
        if not self.objective:
            return True
        return self.objective in offers and offers[self.objective].startswith(self.version)

    def __str__(self) -> str:
        return self.objective and f"{self.objective}@{self.version}"


def write_offers(offers: Mapping[str, str]) -> str:
    return "".join(f"{Need(*offer)} " for offer in offers.items())


def read_offers(text: bytes) -> list[Need]:
    return [Need.parse(offer) for offer in text.decode().split()]
