"""Every example runs as the documentation says."""

import re
import sys
from xml.etree import ElementTree

import h5py
import pytest

from iocs import TOP, run

# The simulator's two, x and y, in the examples' steps of 0.02.
CRYSTALS = [(cell - 0.5) * 0.02 for cell in (5.3, 4.2, 14.6, 7.4)]
# For the settings that an example leaves behind.
restoring = pytest.mark.usefixtures("analysis")


def example(name, *arguments):
    path = TOP / "examples" / name
    return run(*([sys.executable] if path.suffix == ".py" else []), path, *arguments)


@restoring
def test_count_spots(prefix):
    printed = example("count_spots.sh", prefix)
    assert int(re.search(r"NumSpots_RBV +(\d+)", printed)[1]) > 10
    assert re.search(r"SpotX_RBV 5( [1-9][\d.]*){5}\n", printed)


@restoring
def test_grid_scan_with_caput(prefix):
    printed = dict(re.findall(r"Ana1:(\w+)_RBV +(\S+)", example("grid_scan.sh", prefix)))
    assert (printed["GridStatus"], printed["NumCrystals"]) == ("Found", "2")
    best = float(printed["GridBestX"]), float(printed["GridBestY"])
    assert best == pytest.approx(CRYSTALS[:2], abs=0.01)


@restoring
def test_grid_scan_with_ophyd(prefix):
    positions = re.findall(r"[xy]=(\S+)", example("grid_scan.py", prefix))
    assert list(map(float, positions)) == pytest.approx(CRYSTALS, abs=0.01)


@restoring
def test_hit_rate(prefix):
    assert 15 <= int(re.search(r"Hit rate: (\d+)%", example("hit_rate.py", prefix))[1]) <= 45


def test_a_sweep_stops_when_there_is_enough(prefix, merging):
    printed = example("enough_data.py", prefix)
    assert re.search(r"Collect \d+ deg from .* in P m -3,", printed)
    assert 10 < int(re.search(r"^Enough after (\d+)", printed, re.MULTILINE)[1]) < 300
    assert float(re.search(r"P 4[13] 3 2, ([\d.]+)% complete", printed)[1]) >= 98
    plan = merging.strategy()
    assert (plan.range, plan.reaches_goal) == (0, True)
    assert plan.completeness == pytest.approx(merging.completeness.get(), abs=0.1)


def test_ophyd_async_finds_every_result_in_the_file(plugin_ioc, tmp_path):
    printed = example("ophyd_async_count.py", tmp_path, plugin_ioc)
    datasets = dict(re.findall(r"^(JF\w+) (\S+)$", printed, re.MULTILINE))
    declared = ElementTree.parse(TOP / "db" / "NDJFAnalysisAttributes.xml").getroot()
    types = {"INT": "int32", "DOUBLE": "float64"}
    with h5py.File(tmp_path / "frames.h5") as file:
        written = {name for name in file["entry/instrument/NDAttributes"] if name.startswith("JF")}
        assert set(datasets) == written
        assert {name: str(file[path].dtype) for name, path in datasets.items()} == {
            each.get("name"): types[each.get("datatype")] for each in declared
        }
        ids = file[datasets["JFFrameId"]][:].tolist()
        assert ids == [ids[0], ids[0] + 1, ids[0] + 2]
        assert file[datasets["JFNumSpots"]][:].min() > 0
