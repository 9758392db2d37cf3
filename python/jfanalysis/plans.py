"""Bluesky plans."""

from collections.abc import Generator
from typing import Any

from bluesky import plan_stubs
from bluesky.preprocessors import finalize_wrapper
from bluesky.utils import Msg

from .devices import JFAnalysis
from .grid import Crystal, Grid

_POLL_SECONDS = 0.05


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


def sweep_until_enough(
    analysis: JFAnalysis,
    frames: int,
    start: Generator[Msg, Any, object],
    stop: Generator[Msg, Any, object],
) -> Generator[Msg, Any, bool]:
    """Merges a sweep of at most so many frames, and ends it as soon as the goals are met.

    `start` is the site's plan that sets the sweep going, and must not wait for its end. `stop` ends
    it, and also runs after the last frame, a failure or an abort. Returns `DataEnough` of the
    final merge. It opens no Bluesky run.
    """

    def start_and_watch() -> Generator[Msg, Any, None]:
        yield from start
        while analysis.run_active.get() == "Yes" and analysis.data_enough.get() != "Yes":
            yield from plan_stubs.checkpoint()
            yield from plan_stubs.sleep(_POLL_SECONDS)

    def stop_both() -> Generator[Msg, Any, None]:
        yield from finalize_wrapper(stop, lambda: plan_stubs.trigger(analysis.run_stop, wait=True))

    yield from plan_stubs.mv(
        analysis.merge_enable, "Enable", analysis.run_mode, "Rotation", analysis.run_frames, frames
    )
    yield from plan_stubs.trigger(analysis.run_arm, wait=True)
    yield from finalize_wrapper(start_and_watch(), stop_both)
    yield from plan_stubs.trigger(analysis.run_wait, wait=True)
    return analysis.data_enough.get() == "Yes"
