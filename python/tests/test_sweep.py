"""Sweeps that do not go well, through the device, against either IOC."""

import pytest
from bluesky import RunEngine, plan_stubs
from ophyd import EpicsSignal

from conftest import simulate
from jfanalysis import UnknownAnswerError, sweep_until_enough


def note(steps, name):
    steps.append(name)
    yield from plan_stubs.null()


def test_blank_frames_are_not_enough_and_give_no_strategy(merging, prefix):
    simulate(prefix, "Mode=Blank Width=200 Height=200 Frames=5")
    start = plan_stubs.mv(EpicsSignal(f"{prefix}cam1:Acquire", put_complete=True, name="go"), 1)
    steps = []
    plan = sweep_until_enough(merging, 5, start, note(steps, "stop"))
    assert RunEngine(call_returns_result=True)(plan).plan_result is False
    assert steps == ["stop"]
    with pytest.raises(UnknownAnswerError, match="no frame of this collection"):
        merging.strategy()


def test_a_start_that_fails_stops_the_sweep_and_the_run(merging):
    def start():
        yield from plan_stubs.null()
        raise OSError("the shutter is stuck")

    steps = []
    with pytest.raises(OSError, match="shutter"):
        RunEngine()(sweep_until_enough(merging, 100, start(), note(steps, "stop")))
    assert steps == ["stop"]
    assert merging.run_active.get() == "No"
