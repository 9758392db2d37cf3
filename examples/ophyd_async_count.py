"""ophyd_async_count.py FOLDER [PREFIX]: writes three frames, and lists their data sets."""

import sys
from pathlib import Path

from bluesky import RunEngine
from bluesky.plan_stubs import mv
from bluesky.plans import count
from ophyd_async.core import StaticFilenameProvider, StaticPathProvider, init_devices
from ophyd_async.epics.adcore import ADWriterFactory, NDPluginBaseIO
from ophyd_async.epics.adsimdetector import SimDetector

ATTRIBUTES = Path(__file__).parents[1] / "db" / "NDJFAnalysisAttributes.xml"
folder = Path(sys.argv[1]).resolve()
prefix = sys.argv[2] if len(sys.argv) > 2 else "JF:"

run_engine = RunEngine()
with init_devices():
    analysis = NDPluginBaseIO(f"{prefix}Ana1:")
    writer = ADWriterFactory.hdf(StaticPathProvider(StaticFilenameProvider("frames"), folder))
    detector = SimDetector(prefix, writer, plugins={"analysis": analysis})


def show(kind: str, document: dict) -> None:
    if kind == "stream_resource":
        print(document["data_key"], document["parameters"]["dataset"])


# ophyd-async knows only of attributes whose XML is the PV's own text, not a file that it names.
run_engine(mv(analysis.nd_attributes_file, ATTRIBUTES.read_text()))
run_engine(count([detector], 3), show)
