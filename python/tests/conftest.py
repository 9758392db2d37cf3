import pytest

from iocs import BIN, SECONDS, TOP, caput, run, running


def simulate(prefix, words):
    run("caput", "-c", "-w", SECONDS, "-S", f"{prefix}cam1:SimSettings", words)
    caput(f"{prefix}cam1:NumImages", 0)


def example_ioc(program, folder, prefix, scratch):
    if not (BIN / program).exists():
        pytest.skip("the plugin is not built: ADCORE is not set")
    with running(BIN / program, TOP / "iocBoot" / folder, "st.cmd", prefix, scratch):
        yield prefix


@pytest.fixture(scope="session")
def plugin_ioc(tmp_path_factory):
    yield from example_ioc("jfPluginIoc", "iocPlugin", "PLUGIN:", tmp_path_factory.mktemp("ioc"))


@pytest.fixture(scope="session")
def standalone_ioc(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("ioc")
    yield from example_ioc("jfStandaloneIoc", "iocStandalone", "ALONE:", scratch)


@pytest.fixture(scope="session", params=["plugin_ioc", "standalone_ioc"])
def prefix(request):
    """The prefix of each example IOC in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session", autouse=True)
def patient_signals():
    from ophyd.signal import EpicsSignalBase

    EpicsSignalBase.set_defaults(timeout=SECONDS, connection_timeout=SECONDS)


@pytest.fixture(scope="session")
def device(prefix):
    from jfanalysis import JFAnalysis

    device = JFAnalysis(f"{prefix}Ana1:", name="analysis")
    device.wait_for_connection(timeout=SECONDS)
    return device


@pytest.fixture
def analysis(device, prefix):
    """The device. Its settings and the simulator's are put back after the test."""
    signals = [getattr(device, name) for name in device.configuration_attrs]
    before = [signal.get() for signal in signals]
    yield device
    simulate(prefix, "Mode=Rotation")
    for signal, value in zip(signals, before, strict=True):
        if signal.get() != value:
            signal.set(value).wait(SECONDS)


@pytest.fixture
def merging(analysis):
    """The device, in a build that can merge."""
    from jfanalysis import RefusedError

    try:
        analysis.merge_enable.set("Enable").wait(SECONDS)
    except RefusedError as refusal:
        if "gemmi" not in str(refusal):
            raise
        pytest.skip("this build has no gemmi")
    analysis.merge_enable.set("Disable").wait(SECONDS)
    return analysis


@pytest.fixture
def simulate_grid(analysis, prefix):
    """Makes the source a grid scan over two crystals and an ice patch, and gives the geometry."""
    for signal, value in [
        (analysis.beam_x, 200),
        (analysis.beam_y, 200),
        (analysis.distance, 40),
        (analysis.wavelength, 1),
    ]:
        signal.set(value).wait(SECONDS)
    scene = "Mode=Grid Width=400 Height=400 Gaps=Disable DMin=2.5 Background=0.5 Distance=40"
    return lambda words: simulate(prefix, f"{scene} {words}")
