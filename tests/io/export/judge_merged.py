"""For DIALS's Python, in the folder of test_merged_dials: prints figures that should be small."""

import io
import json
import subprocess
from pathlib import Path

import gemmi
import numpy as np
from cctbx import french_wilson
from dials.util.reference import intensities_from_reference_file
from iotbx import mtz

PATH = "out/merged.mtz"


def report(name, figure):
    print(name, float(figure), flush=True)


def judge_with_gemmi(summary):
    file = gemmi.read_mtz_file(PATH)
    indices = file.make_miller_array()
    unit = gemmi.ReciprocalAsu(file.spacegroup)
    report("wrong_name", file.spacegroup.xhm() != summary["space_group"])
    report("misplaced", sum(not unit.is_in(each) for each in indices.tolist()))
    report("absent", file.spacegroup.operations().systematic_absences(indices).sum())


def judge_with_cctbx(summary):
    subprocess.run(["iotbx.mtz.dump", PATH], check=True, stdout=subprocess.DEVNULL)
    arrays = {each.info().labels[0]: each for each in mtz.object(PATH).as_miller_arrays()}
    mean = arrays["IMEAN"]
    report("unrecognised", not (mean.is_xray_intensity_array() and arrays["I(+)"].anomalous_flag()))
    completeness = mean.completeness(d_max=mean.d_max_min()[0])
    report("completeness", abs(completeness - summary["completeness"]))
    report("free_share", abs(np.mean(arrays["FreeR_flag"].data().as_numpy_array() == 0) - 0.05))
    for name, intensities, ours in ("mean", mean, "F"), ("mates", arrays["I(+)"], "F(+)"):
        theirs = french_wilson.french_wilson_scale(intensities, log=io.StringIO())
        a, b = arrays[ours].common_sets(theirs)
        apart = ((a.data() - b.data()) / b.sigmas()).as_numpy_array()
        report(f"{name} amplitudes", np.sqrt(np.mean(apart**2)))
        report(f"{name} sigmas", np.median(np.abs((a.sigmas() / b.sigmas()).as_numpy_array() - 1)))


def main():
    summary = json.loads(Path("out/summary.json").read_text())
    judge_with_gemmi(summary)
    judge_with_cctbx(summary)
    reference = intensities_from_reference_file(PATH).as_non_anomalous_array().merge_equivalents()
    report("unread", abs(reference.array().size() - summary["n_unique"]))


main()
