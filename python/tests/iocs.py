"""Runs IOCs, and confines them and this process's clients to loopback. Import it before ophyd."""

import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TOP = Path(__file__).parents[2]
BIN = Path(os.environ.get("JF_BIN", TOP / "bin" / "linux-x86_64"))
BASE = re.search(r'"EPICS_BASE","(.*)"', (TOP / "iocBoot/iocStandalone/envPaths").read_text())[1]
SECONDS = 300
claims = []


def bound(kind, host="127.0.0.1", port=0):
    held = socket.socket(socket.AF_INET, kind)
    try:
        held.bind((host, port))
    except OSError:
        held.close()
        raise
    return held


def claim_port():
    """By the rule of tests/support/ioc/ioc.c, whose tests run beside these."""
    for port in range(10000, 16000):
        with suppress(OSError), ExitStack() as claim:
            claim.enter_context(bound(socket.SOCK_STREAM, "127.0.0.2", port))
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                bound(kind, port=port).close()
            claims.append(claim.pop_all())
            return str(port)
    raise OSError("no loopback port is free")


# While this port is held, clients take it for a repeater's and start none.
repeater = bound(socket.SOCK_DGRAM)
# One for each IOC that may run at the same time.
CA_PORTS = {prefix: claim_port() for prefix in ("PLUGIN:", "ALONE:", "SITE:")}

for variable in [name for name in os.environ if name.startswith(("EPICS_CA", "EPICS_PVA"))]:
    del os.environ[variable]
for server in ("EPICS_CAS", "EPICS_PVAS"):
    os.environ[f"{server}_INTF_ADDR_LIST"] = os.environ[f"{server}_BEACON_ADDR_LIST"] = "127.0.0.1"
    os.environ[f"{server}_AUTO_BEACON_ADDR_LIST"] = "NO"
os.environ.update(
    EPICS_CA_AUTO_ADDR_LIST="NO",
    EPICS_CA_ADDR_LIST=" ".join(f"127.0.0.1:{port}" for port in CA_PORTS.values()),
    EPICS_CA_REPEATER_PORT=str(repeater.getsockname()[1]),
    EPICS_PVA_AUTO_ADDR_LIST="NO",
    EPICS_PVA_ADDR_LIST="127.0.0.1",
    PATH=f"{BASE}/bin/{BIN.name}:{os.environ['PATH']}",
    PYTHONPATH=str(TOP / "python"),
)


def run(*command):
    """What a program prints. It must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def caget(name):
    return run("caget", "-w", SECONDS, "-t", name).strip()


def caput(name, value):
    run("caput", "-c", "-w", SECONDS, name, value)


def await_start(ioc, prefix, log):
    deadline = time.monotonic() + SECONDS
    # A write that does nothing, queued behind those of start-up.
    probe = ["caput", "-c", "-w", "1", f"{prefix}Ana1:ClearStatus", "0"]
    while subprocess.run(probe, capture_output=True).returncode != 0:
        assert ioc.poll() is None and time.monotonic() < deadline, log.read_text()


@contextmanager
def running(program, folder, script, prefix, scratch):
    """Yields the IOC's log. The IOC ends with its input, so it cannot outlive this process."""
    log = scratch / "ioc.log"
    pva_port, broadcast_port = claim_port(), claim_port()
    environment = os.environ | {
        "JF_PREFIX": prefix,
        "JF_SAVE_DIR": str(scratch),
        "EPICS_CAS_SERVER_PORT": CA_PORTS[prefix],
        "EPICS_PVA_SERVER_PORT": pva_port,
        "EPICS_PVAS_SERVER_PORT": pva_port,
        "EPICS_PVA_BROADCAST_PORT": broadcast_port,
        "EPICS_PVAS_BROADCAST_PORT": broadcast_port,
    }
    with (
        log.open("w") as output,
        subprocess.Popen(
            [program, script],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
        ) as ioc,
    ):
        await_start(ioc, prefix, log)
        yield log
    assert ioc.returncode == 0, log.read_text()
