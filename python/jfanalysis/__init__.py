"""ophyd devices and Bluesky plans for jfAnalysis."""

from .devices import JFAnalysis, JFAnalysisPlugin
from .grid import Axis, Crystal, Grid, Point, UnknownAnswerError
from .plans import find_crystals
from .signals import RefusedError

__all__ = [
    "Axis",
    "Crystal",
    "Grid",
    "JFAnalysis",
    "JFAnalysisPlugin",
    "Point",
    "RefusedError",
    "UnknownAnswerError",
    "find_crystals",
]
