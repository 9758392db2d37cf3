"""The device's signals, against either IOC."""

import pytest
from bluesky import RunEngine
from bluesky.plans import count
from epics import ca
from ophyd import Component
from ophyd.areadetector import ADComponent, CamBase, DetectorBase, SingleTrigger
from ophyd.areadetector.plugins import PluginBase_V34

from iocs import SECONDS, caput
from jfanalysis import JFAnalysis, JFAnalysisPlugin, RefusedError


def play(prefix, frames):
    caput(f"{prefix}cam1:NumImages", frames)
    caput(f"{prefix}cam1:Acquire", 1)


def events_of(plan):
    events = []
    RunEngine()(plan, {"event": lambda _, event: events.append(event["data"])})
    return events


def test_every_signal_connects(analysis):
    analysis.wait_for_connection(all_signals=True, timeout=SECONDS)
    assert analysis.status.get() in ("OK", "Warning", "Error")


def test_values_have_their_types(analysis):
    path = "/" + "long name " * 40 + "mask.h5"
    for signal, value in [
        (analysis.spot_algorithm, "LocalBox"),
        (analysis.max_spots, 1234),
        (analysis.spot_gain, 1.25),
        (analysis.hot_mask_file, path),
        (analysis.hot_mask_file, "x"),
        (analysis.hot_mask_file, ""),
    ]:
        signal.set(value).wait(SECONDS)
        assert signal.get() == value
        assert type(signal.get()) is type(value)


def test_a_column_is_whole_while_its_time_stamp_is_being_read(analysis, prefix):
    analysis.max_spots.set(7).wait(SECONDS)
    play(prefix, 1)
    column = analysis.spot_x
    channel = ca.create_channel(column.pvname, connect=True)
    ca.get(channel, ftype=ca.promote_type(channel, use_time=True), count=1, wait=False)
    assert column.get().shape == (7,)


def test_a_refused_write_fails_with_its_reason(analysis):
    with pytest.raises(RefusedError, match="12 is not an odd number"):
        analysis.spot_box_width.set(12).wait(SECONDS)
    assert analysis.spot_box_width.get() == 31
    analysis.spot_box_width.set(31).wait(SECONDS)


def test_a_refused_command_fails_too(analysis):
    with pytest.raises(RefusedError, match="IndexSave"):
        analysis.index_save.trigger().wait(SECONDS)
    analysis.clear_status.trigger().wait(SECONDS)


@pytest.mark.parametrize("most", [1, 7])
def test_a_column_is_as_long_as_its_list(analysis, prefix, most):
    analysis.max_spots.set(most).wait(SECONDS)
    play(prefix, 1)
    assert analysis.spot_x.get().shape == (most,)
    assert analysis.predicted_x.get().shape == (0,)


def test_bluesky_reads_the_results(analysis, prefix):
    play(prefix, 2)
    (event,) = events_of(count([analysis]))
    assert event["analysis_num_spots"] == len(analysis.spot_x.get()) > 0
    assert event["analysis_frame_status"] == "OK"


def test_no_signal_hides_one_of_the_base_class():
    assert not set(JFAnalysis.component_names) & set(dir(PluginBase_V34))


def test_the_plugin_is_part_of_a_detector(plugin_ioc):
    class Detector(SingleTrigger, DetectorBase):
        cam = ADComponent(CamBase, "cam1:")
        analysis = Component(JFAnalysisPlugin, "Ana1:")

    detector = Detector(plugin_ioc, name="det", read_attrs=["analysis"])
    detector.cam.stage_sigs["num_images"] = 1
    first = detector.cam.array_counter.get() + 1
    events = events_of(count([detector], 3))
    assert [event["det_analysis_frame_id"] for event in events] == [first, first + 1, first + 2]
    assert all(event["det_analysis_num_spots"] > 0 for event in events)
