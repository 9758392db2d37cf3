"""What a grid scan is told, and what it answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class UnknownAnswerError(RuntimeError):
    """There is too little evidence for a grid scan's answer, or for a strategy."""


@dataclass(frozen=True)
class Axis:
    """`start` is the motor's position at the middle of the first cell."""

    size: int
    start: float = 0.0
    step: float = 1.0


@dataclass(frozen=True)
class Grid:
    """With `z`, a second scan over the same columns follows the first, `angle` degrees on."""

    x: Axis
    y: Axis
    z: Axis | None = None
    fast_axis: Literal["X", "Y"] = "X"
    snake: bool = False
    angle: float = 90.0


class Point(NamedTuple):
    x: float
    y: float
    z: float


@dataclass(frozen=True)
class Crystal:
    """Positions are in the motors' units, except `cell`: there the first cell's middle is 0.5."""

    score: float
    centre: Point
    cell: Point
    box_min: Point
    box_max: Point
