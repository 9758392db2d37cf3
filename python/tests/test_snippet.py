"""The iocsh snippet, in a start-up file like a detector's own."""

import pytest

from iocs import BIN, TOP, caget, caput, running

START_UP = """
< envPaths
epicsEnvSet("JFANALYSIS", "$(TOP)")
dbLoadDatabase("$(TOP)/dbd/jfPluginIoc.dbd")
jfPluginIoc_registerRecordDeviceDriver(pdbbase)
callbackSetQueueSize(5000)
epicsEnvSet("PREFIX", "SITE:")
epicsEnvSet("PORT", "DET")
epicsEnvSet("EPICS_DB_INCLUDE_PATH", "$(ADCORE)/db")
jfReplayConfigure("$(PORT)", 0, 0, 0, 0)
dbLoadRecords("$(TOP)/db/jfReplay.template", "P=$(PREFIX),R=cam1:,PORT=$(PORT)")

on error halt
iocshLoad("$(JFANALYSIS)/iocsh/NDJFAnalysis.iocsh")
iocshLoad("$(JFANALYSIS)/iocsh/NDJFAnalysis.iocsh", "PORT=ANA1,JF_R=Ana2:,JF_PORT=ANA2,JF_QSIZE=7")
iocInit
"""


def get(name):
    return caget(f"SITE:{name}")


def test_two_plugins_in_a_row(tmp_path):
    if not (BIN / "jfPluginIoc").exists():
        pytest.skip("the plugin is not built: ADCORE is not set")
    script = tmp_path / "st.cmd"
    script.write_text(START_UP)
    with running(BIN / "jfPluginIoc", TOP / "iocBoot/iocPlugin", script, "SITE:", tmp_path) as log:
        caput("SITE:cam1:NumImages", 2)
        caput("SITE:cam1:Acquire", 1)
        assert [get(f"Ana{n}:NDArrayPort_RBV") for n in (1, 2)] == ["DET", "ANA1"]
        assert [get(f"Ana{n}:QueueSize_RBV") for n in (1, 2)] == ["64", "7"]
        assert get("Ana1:NumSpots_RBV") == get("Ana2:NumSpots_RBV") != "0"
    assert "ERROR" not in log.read_text()
