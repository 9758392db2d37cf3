"""For DIALS's Python, in the folder of test_scaling_dials: DIALS scales the reflections in out/,
and the truth in sweep/ judges both merges."""

import subprocess

import numpy as np
from cctbx import miller, sgtbx
from cctbx.array_family import flex
from iotbx import mtz

SHELLS = 8


def read_merged(path):
    arrays = mtz.object(path).as_miller_arrays()
    return next(a for a in arrays if "IMEAN" in a.info().labels)


def read_truth(like):
    table = np.genfromtxt("sweep/true_reflections.csv", delimiter=",", names=True)
    indices = flex.miller_index([(int(r["h"]), int(r["k"]), int(r["l"])) for r in table])
    rows = miller.set(like.crystal_symmetry(), indices, anomalous_flag=False)
    return rows.array(flex.double(table["reference"].tolist())).merge_equivalents().array()


def indexed_like(found, truth):
    """On whichever axes of the lattice agree best."""
    lattice = sgtbx.lattice_symmetry.group(truth.primitive_setting().unit_cell(), max_delta=1)
    back = truth.change_of_basis_op_to_primitive_setting().inverse()
    trials = []
    for op in lattice.change_basis(back).smx():
        indices = sgtbx.change_of_basis_op(sgtbx.rt_mx(op.r())).apply(found.indices())
        moved = miller.set(truth.crystal_symmetry(), indices, anomalous_flag=False)
        trials.append(moved.array(found.data()).merge_equivalents().array())
    return max(trials, key=lambda trial: trial.correlation(truth).coefficient())


def error_of(found, truth):
    """The mean over shells of the R factor, after a scale for each."""
    found, truth = found.common_sets(truth)
    ours, true = found.data().as_numpy_array(), truth.data().as_numpy_array()
    shells = np.array_split(np.argsort(truth.d_star_sq().data().as_numpy_array()), SHELLS)
    return np.mean(
        [np.abs(ours[s] / ours[s].sum() - true[s] / true[s].sum()).sum() for s in shells]
    )


def main():
    for command in (
        "dials.symmetry out/integrated.expt out/integrated.refl systematic_absences.check=False",
        "dials.scale symmetrized.expt symmetrized.refl merged_mtz=dials.mtz",
    ):
        subprocess.run([*command.split(), "output.html=None"], check=True, capture_output=True)
    ours = read_merged("out/merged.mtz")
    truth = read_truth(ours)
    ours, theirs = indexed_like(ours, truth), indexed_like(read_merged("dials.mtz"), truth)
    ours, theirs = ours.common_sets(theirs)
    errors = error_of(ours, truth), error_of(theirs, truth)
    print("error over DIALS's", errors[0] / errors[1])
    print("our error", errors[0])


main()
