"""Bluesky plans."""

from collections.abc import Generator
from typing import Any

from bluesky import plan_stubs
from bluesky.preprocessors import finalize_wrapper
from bluesky.utils import Msg

from .devices import JFAnalysis
from .grid import Crystal, Grid


def find_crystals(
    analysis: JFAnalysis, grid: Grid, scan: Generator[Msg, Any, object]
) -> Generator[Msg, Any, list[Crystal]]:
    """Runs `scan`, the site's plan that takes the grid's frames, and returns the ranked crystals.

    It opens no Bluesky run, so `scan` may. If that fails or is aborted, the analysis's run ends.
    """

    def arm_scan_and_wait() -> Generator[Msg, Any, None]:
        yield from plan_stubs.trigger(analysis.run_arm, wait=True)
        yield from scan
        yield from plan_stubs.trigger(analysis.run_wait, wait=True)

    yield from plan_stubs.abs_set(analysis.grid, grid, wait=True)
    yield from finalize_wrapper(
        arm_scan_and_wait(), lambda: plan_stubs.trigger(analysis.run_stop, wait=True)
    )
    return analysis.crystals()
