"""The analysis as an ophyd device."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ophyd.areadetector.plugins import PluginBase_V34
from ophyd.ophydobj import Kind
from ophyd.status import StatusBase

from .grid import Axis, Crystal, Grid, Point, UnknownAnswerError
from .records import Records
from .signals import Column, all_done
from .strategy import Strategy

_CRYSTAL_SIZES = {"score": 1, "centre": 3, "cell": 3, "box_min": 3, "box_max": 3}


def _points(x: Column, y: Column, z: Column) -> list[Point]:
    rows = zip(x.get().tolist(), y.get().tolist(), z.get().tolist(), strict=True)
    return [Point(*row) for row in rows]


def _names_of(kind: Kind) -> Any:
    return tuple(walk.dotted_name for walk in Records.walk_components() if walk.item.kind == kind)


class GridSettings:
    """A grid's settings as one thing that Bluesky can set."""

    def __init__(self, parent: Records) -> None:
        self.parent = parent
        self.name = f"{parent.name}_grid"

    def set(self, grid: Grid) -> StatusBase:
        """Makes the next run a scan of this grid."""
        records, z = self.parent, grid.z or Axis(0)
        return all_done(
            records.run_mode.set("Grid"),
            records.grid_size_x.set(grid.x.size),
            records.grid_size_y.set(grid.y.size),
            records.grid_size_z.set(z.size),
            records.grid_start_x.set(grid.x.start),
            records.grid_start_y.set(grid.y.start),
            records.grid_start_z.set(z.start),
            records.grid_step_x.set(grid.x.step),
            records.grid_step_y.set(grid.y.step),
            records.grid_step_z.set(z.step),
            records.grid_fast_axis.set(grid.fast_axis),
            records.grid_snake.set("Yes" if grid.snake else "No"),
            records.grid_angle.set(grid.angle),
        )


class JFAnalysis(Records):
    """For either IOC. As a flyer it spans one run, and collects an event for each crystal."""

    @property
    def grid(self) -> GridSettings:
        return GridSettings(self)

    def kickoff(self) -> StatusBase:
        """Arms a run. Start the detector when the status has ended."""
        return self.run_arm.trigger()

    def complete(self) -> StatusBase:
        """The status ends when the run has, with holes or without: `run_state` says which."""
        return self.run_wait.trigger()

    def crystals(self) -> list[Crystal]:
        """The last grid scan's answer, the best first; empty if it found no crystal."""
        if self.grid_status.get() == "Unknown":
            raise UnknownAnswerError(self.grid_message.get())
        rows = zip(
            self.crystal_score.get().tolist(),
            _points(self.crystal_x, self.crystal_y, self.crystal_z),
            _points(self.crystal_cell_x, self.crystal_cell_y, self.crystal_cell_z),
            _points(self.crystal_min_x, self.crystal_min_y, self.crystal_min_z),
            _points(self.crystal_max_x, self.crystal_max_y, self.crystal_max_z),
            strict=True,
        )
        return [Crystal(*row) for row in rows]

    def strategy(self) -> Strategy:
        """The sweep to collect next. `run_wait` waits until it has been worked out."""
        status = self.strategy_status.get()
        if status == "Unknown":
            raise UnknownAnswerError(self.strategy_message.get())
        return Strategy(
            self.strategy_start.get(),
            self.strategy_range.get(),
            self.strategy_completeness.get(),
            self.strategy_multiplicity.get(),
            self.strategy_resolution.get(),
            self.strategy_group.get(),
            reaches_goal=status != "FallsShort",
        )

    def heat_map(self, second_scan: bool = False) -> NDArray[np.float64]:
        """Scores, indexed [y, x]. A cell whose frame was not judged is NaN."""
        scores = (self.grid_map2 if second_scan else self.grid_map).get()
        return np.where(scores < 0, np.nan, scores).reshape(-1, max(self.grid_map_width.get(), 1))

    def describe_collect(self) -> dict[str, dict[str, Any]]:
        keys = {
            f"{self.name}_crystal_{field}": {
                "source": f"PV:{self.prefix}Crystal",
                "dtype": "array" if size > 1 else "number",
                "shape": [size] if size > 1 else [],
            }
            for field, size in _CRYSTAL_SIZES.items()
        }
        return {f"{self.name}_crystals": keys}

    def collect(self) -> Iterator[dict[str, Any]]:
        now = time.time()
        for crystal in self.crystals():
            data = {f"{self.name}_crystal_{field}": value for field, value in vars(crystal).items()}
            yield {"time": now, "data": data, "timestamps": dict.fromkeys(data, now)}


class JFAnalysisPlugin(JFAnalysis, PluginBase_V34):
    """Adds the PVs of every areaDetector plugin, for a component of a detector's class."""

    _default_suffix = "Ana1:"
    _plugin_type = "NDPluginJFAnalysis"
    # areaDetector's classes read only what they list here, whatever a signal's kind.
    _default_read_attrs = _names_of(Kind.normal)
    _default_configuration_attrs = (
        *PluginBase_V34._default_configuration_attrs,
        *_names_of(Kind.config),
    )
