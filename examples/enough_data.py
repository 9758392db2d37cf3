"""enough_data.py [PREFIX]: screens a simulated crystal, and turns it until there is enough."""

import sys

from bluesky import RunEngine
from bluesky.plan_stubs import mv, trigger
from ophyd import EpicsSignal

from jfanalysis import JFAnalysis, sweep_until_enough

SCENE = (
    "SpaceGroup=P4132 CellA=60 CellB=60 CellC=60 DMin=2.8 ScanStep=1 Frames=360 "
    "Width=320 Height=320 Gaps=Disable Distance=32 Background=0.5"
)
prefix = sys.argv[1] if len(sys.argv) > 1 else "JF:"
analysis = JFAnalysis(f"{prefix}Ana1:", name="analysis")
analysis.wait_for_connection(timeout=60)


def detector(wait=True, **values):
    for name, value in values.items():
        yield from mv(EpicsSignal(f"{prefix}cam1:{name}", put_complete=wait, name=name), value)


def start(angle, frames, wait):
    """At a beamline, this turns the goniometer and triggers the detector."""
    yield from mv(analysis.scan_start, angle, analysis.scan_step, 1)
    yield from detector(SimSettings=f"{SCENE} ScanStart={angle}", Source="Simulator")
    yield from detector(NumImages=frames, AcquirePeriod=0.04)
    yield from detector(wait, Acquire=1)


def collect():
    yield from mv(analysis.header_file, "", analysis.model_file, "")
    yield from mv(analysis.distance, 32, analysis.wavelength, 1)
    yield from mv(analysis.beam_x, 160, analysis.beam_y, 160, analysis.index_mode, "AnyCell")
    yield from mv(analysis.goal_completeness, 98, analysis.goal_multiplicity, 4)
    for angle in (0, 90):
        yield from start(angle, frames=1, wait=True)
    yield from trigger(analysis.run_wait, wait=True)
    print(analysis.strategy_message.get())

    sweep = start(analysis.strategy().start, frames=360, wait=False)
    stop = detector(Acquire=0, AcquirePeriod=0)
    is_enough = yield from sweep_until_enough(analysis, 360, sweep, stop)
    print(f"{'Enough' if is_enough else 'Not enough'} after {analysis.run_analysed.get()} frames")
    print(f"{analysis.found_space_group.get()}, {analysis.completeness.get():.1f}% complete")


RunEngine()(collect())
