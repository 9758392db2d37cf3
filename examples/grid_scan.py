"""grid_scan.py [PREFIX]: ranks two simulated crystals, with ophyd and Bluesky."""

import sys

from bluesky import RunEngine
from bluesky.plan_stubs import mv
from ophyd import EpicsSignal

from jfanalysis import Axis, Grid, JFAnalysis, find_crystals

SCENE = "Mode=Grid Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5 Distance=40"
prefix = sys.argv[1] if len(sys.argv) > 1 else "JF:"
analysis = JFAnalysis(f"{prefix}Ana1:", name="analysis")
analysis.wait_for_connection(timeout=60)


def scan():
    """At a beamline, this moves the sample and triggers the detector."""
    source = {"SimSettings": SCENE, "Source": "Simulator", "NumImages": 0, "Acquire": 1}
    for name, value in source.items():
        yield from mv(EpicsSignal(f"{prefix}cam1:{name}", put_complete=True, name=name), value)


def centre():
    # The geometry tells ice from crystal.
    yield from mv(analysis.header_file, "", analysis.model_file, "")
    yield from mv(analysis.distance, 40, analysis.wavelength, 1)
    yield from mv(analysis.beam_x, 200, analysis.beam_y, 200)
    grid = Grid(x=Axis(size=20, step=0.02), y=Axis(size=12, step=0.02))
    for crystal in (yield from find_crystals(analysis, grid, scan())):
        print(f"score {crystal.score:.0f} at x={crystal.centre.x:.3f} y={crystal.centre.y:.3f}")


RunEngine()(centre())
