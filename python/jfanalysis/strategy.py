"""The sweep to collect next."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Strategy:
    """It covers the angles from `start` up to `start + range`, in degrees.

    The figures are those that the merge will then have, to `resolution` in `group`.
    """

    start: float
    range: float
    completeness: float
    multiplicity: float
    resolution: float
    group: str
    reaches_goal: bool
