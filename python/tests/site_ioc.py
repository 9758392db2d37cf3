"""The IOC application that .ci/elsewhere makes: a simDetector, the snippet and autosave."""

import os
import time
from pathlib import Path

from iocs import SECONDS, caget, caput, running

PROGRAM = Path(os.environ["JF_SITE_IOC"])
BOOT = PROGRAM.parents[2] / "iocBoot" / "iocsite"
HAS_AUTOSAVE = '"AUTOSAVE"' in (BOOT / "envPaths").read_text()

START_UP = """
< envPaths
dbLoadDatabase("$(TOP)/dbd/site.dbd")
site_registerRecordDeviceDriver(pdbbase)
callbackSetQueueSize(5000)
epicsEnvSet("EPICS_DB_INCLUDE_PATH", "$(ADCORE)/db:$(ADSIMDETECTOR)/db")
simDetectorConfig("SIM", 256, 256, 3, 0, 0)
dbLoadRecords("simDetector.template", "P=SITE:,R=cam1:,PORT=SIM,ADDR=0,TIMEOUT=1")
iocshLoad("$(JFANALYSIS)/iocsh/NDJFAnalysis.iocsh", "PREFIX=SITE:,PORT=SIM")
"""
WITH_AUTOSAVE = """
set_requestfile_path("$(ADCORE)/db")
set_requestfile_path("$(JF_SAVE_DIR)")
set_savefile_path("$(JF_SAVE_DIR)")
set_pass0_restoreFile("auto_settings.sav")
set_pass1_restoreFile("auto_settings.sav")
iocInit
create_monitor_set("auto_settings.req", 4, "P=SITE:")
"""
NINE_PEAKS = {
    "SimMode": "Peaks",
    "Gain": 1000,
    **dict.fromkeys(["PeakNumX", "PeakNumY"], 3),
    **dict.fromkeys(["PeakStartX", "PeakStartY", "PeakStepX", "PeakStepY"], 60),
    **dict.fromkeys(["PeakWidthX", "PeakWidthY"], 1),
    "ImageMode": "Single",
    "ArrayCallbacks": 1,
    "WaitForPlugins": 1,
}


def await_line(path, line):
    deadline = time.monotonic() + SECONDS
    while not (path.exists() and line in path.read_text() and "<END>" in path.read_text()):
        assert time.monotonic() < deadline, f"{path} does not get {line}"
        time.sleep(0.1)


def test_the_plugin_works_in_a_site_ioc(tmp_path):
    script = tmp_path / "st.cmd"
    script.write_text(START_UP + (WITH_AUTOSAVE if HAS_AUTOSAVE else "iocInit\n"))
    request = 'file "NDJFAnalysis_settings.req", P=$(P), R=Ana1:\n'
    (tmp_path / "auto_settings.req").write_text(request)
    with running(PROGRAM, BOOT, script, "SITE:", tmp_path):
        caput("SITE:Ana1:SpotAlgorithm", "LocalBox")
        for name, value in NINE_PEAKS.items():
            caput(f"SITE:cam1:{name}", value)
        caput("SITE:cam1:Acquire", 1)
        assert caget("SITE:Ana1:NumSpots_RBV") == "9"
        if not HAS_AUTOSAVE:
            return
        await_line(tmp_path / "auto_settings.sav", "SpotAlgorithm 0\n")
    with running(PROGRAM, BOOT, script, "SITE:", tmp_path):
        assert caget("SITE:Ana1:SpotAlgorithm_RBV") == "LocalBox"
