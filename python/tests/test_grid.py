"""Grid scans through the device, against either IOC."""

import numpy as np
import pytest
from bluesky import RunEngine, plan_stubs
from bluesky.preprocessors import run_wrapper
from ophyd import EpicsSignal

from iocs import SECONDS, caput
from jfanalysis import Axis, Grid, RefusedError, UnknownAnswerError, find_crystals

# Where the simulator has them, in cells.
BETTER, POORER = (5.3, 4.2, 7.6), (14.6, 7.4, 3.3)
SMALL = "GridSizeX=8 GridSizeY=6 Crystal2Radius=0 IceRadius=0 Crystal1X=2.5 Crystal1Y=3.5"


def acquire(prefix):
    yield from plan_stubs.mv(EpicsSignal(f"{prefix}cam1:Acquire", put_complete=True, name="go"), 1)


def result_of(plan):
    return RunEngine(call_returns_result=True)(plan).plan_result


def test_two_scans_place_both_crystals_in_three_dimensions(analysis, prefix, simulate_grid):
    simulate_grid("GridSizeZ=12 GridSnake=Yes")
    grid = Grid(Axis(20, 1.0, 0.02), Axis(12, -0.1, -0.01), Axis(12, 0.3, 0.05), snake=True)
    crystals = result_of(find_crystals(analysis, grid, acquire(prefix)))
    assert analysis.run_state.get() == "Complete"
    assert len(crystals) == 2
    assert crystals[0].score > crystals[1].score
    for crystal, truth in zip(crystals, (BETTER, POORER), strict=True):
        assert crystal.cell == pytest.approx(truth, abs=0.5)
        for i, axis in enumerate((grid.x, grid.y, grid.z)):
            position = axis.start + (truth[i] - 0.5) * axis.step
            assert crystal.centre[i] == pytest.approx(position, abs=abs(axis.step) / 2)
            assert crystal.box_min[i] < position < crystal.box_max[i]


def test_as_a_flyer_it_collects_the_crystals(analysis, prefix, simulate_grid):
    def fly():
        yield from plan_stubs.mv(analysis.grid, Grid(Axis(8), Axis(6)))
        yield from plan_stubs.kickoff(analysis, wait=True)
        yield from acquire(prefix)
        yield from plan_stubs.complete(analysis, wait=True)
        yield from plan_stubs.collect(analysis)

    simulate_grid(f"{SMALL} Crystal1Radius=1.5")
    documents = {}
    RunEngine()(run_wrapper(fly()), documents.__setitem__)
    (cell,) = documents["event_page"]["data"]["analysis_crystal_cell"]
    assert cell == pytest.approx((2.5, 3.5, 0), abs=0.5)
    heat = analysis.heat_map()
    assert heat.shape == (6, 8)
    assert heat[3, 2] > 0 == heat[3, 7]


def test_no_crystal_is_an_empty_list(analysis, prefix, simulate_grid):
    simulate_grid(f"{SMALL} Crystal1Radius=0")
    assert result_of(find_crystals(analysis, Grid(Axis(8), Axis(6)), acquire(prefix))) == []
    assert analysis.grid_status.get() == "NoCrystal"


def test_an_unknown_answer_does_not_pass_for_no_crystal(analysis, prefix, simulate_grid):
    simulate_grid(f"{SMALL} Crystal1Radius=1.5")
    with pytest.raises(UnknownAnswerError, match="48 images, but the grid has 42 cells"):
        result_of(find_crystals(analysis, Grid(Axis(7), Axis(6)), acquire(prefix)))


def test_a_scan_that_fails_ends_the_run(analysis, prefix, simulate_grid):
    def scan():
        caput(f"{prefix}cam1:NumImages", 8)
        yield from acquire(prefix)
        raise OSError("the motor stalled")

    simulate_grid(SMALL)
    with pytest.raises(OSError, match="stalled"):
        result_of(find_crystals(analysis, Grid(Axis(8), Axis(6)), scan()))
    assert (analysis.run_state.get(), analysis.run_end.get()) == ("Incomplete", "Stopped")
    assert np.isnan(analysis.heat_map()).all(axis=1).tolist() == [False] + [True] * 5


def test_a_refused_grid_gives_its_reason(analysis):
    with pytest.raises(RefusedError, match="GridSizeY"):
        analysis.grid.set(Grid(Axis(8), Axis(-6))).wait(SECONDS)
    analysis.grid_size_y.set(6).wait(SECONDS)
