"""ophyd devices and Bluesky plans for jfAnalysis."""

from .devices import JFAnalysis, JFAnalysisPlugin
from .grid import Axis, Crystal, Grid, Point, UnknownAnswerError
from .plans import find_crystals, sweep_until_enough
from .signals import RefusedError
from .strategy import Strategy

__all__ = [
    "Axis",
    "Crystal",
    "Grid",
    "JFAnalysis",
    "JFAnalysisPlugin",
    "Point",
    "RefusedError",
    "Strategy",
    "UnknownAnswerError",
    "find_crystals",
    "sweep_until_enough",
]
