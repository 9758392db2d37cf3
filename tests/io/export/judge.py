"""For DIALS's Python, in the folder of test_export_dials: prints figures that should be small."""

import contextlib
import importlib
import io
import os
import sys
from pathlib import Path

import gemmi
import numpy as np
from dials.array_family import flex
from dxtbx.model.experiment_list import ExperimentListFactory


def report(name, figure):
    print(Path.cwd().name, name, float(figure), flush=True)


def dials(program, *arguments):
    """In this process, since each program takes seconds to start."""
    log = io.StringIO()
    try:
        with contextlib.redirect_stdout(log):
            importlib.import_module(f"dials.command_line.{program}").run(list(arguments))
    except BaseException:
        print(log.getvalue()[-2000:], file=sys.stderr)
        raise


def load(stem):
    experiments = ExperimentListFactory.from_json_file(f"{stem}.expt", check_format=False)
    table = flex.reflection_table.from_file(f"{stem}.refl")
    table.assert_experiment_identifiers_are_consistent(experiments)
    return experiments, table


def array(table, column):
    return np.array(list(table[column]), dtype=float)


def keys(table):
    return zip(table["miller_index"], table["entering"], strict=True)


def judge_sweep_predictions(experiments, table):
    missed, pixels, frames, columns = 0, [], [], []
    for number, experiment in enumerate(experiments):
        ours = table.select(table["id"] == number)
        theirs = flex.reflection_table.from_predictions(experiment, dmin=2.4)
        theirs["id"] = flex.int(len(theirs), 0)
        theirs.compute_zeta(experiment)
        theirs.compute_corrections(experiments[number : number + 1])
        places = {k: i for i, k in enumerate(keys(theirs))}
        found = [places.get(key) for key in keys(ours)]
        missed += found.count(None)
        ours = ours.select(flex.bool([i is not None for i in found]))
        theirs = theirs.select(flex.size_t([i for i in found if i is not None]))
        miss = abs(array(ours, "xyzcal.px") - array(theirs, "xyzcal.px"))
        pixels.append(miss[:, :2].max())
        frames.append(miss[:, 2].max())
        for name in ("s1", "xyzcal.mm", "zeta", "lp"):
            columns.append(abs(array(ours, name) - array(theirs, name)).max())
    report("missed", missed / len(table))
    report("pixels", max(pixels))
    report("frames", max(frames))
    report("columns", max(columns))


def observations(mtz):
    mtz.switch_to_original_hkl()
    names = ("I", "SIGI", "IPR", "SIGIPR", "FRACTIONCALC", "LP", "QE")
    values = np.array([mtz.column_with_label(name).array for name in names]).T
    angles = np.round(mtz.column_with_label("ROT").array / 5)
    indices = map(tuple, mtz.make_miller_array())
    return dict(zip(zip(indices, angles, strict=True), values, strict=True))


def judge_mtz():
    dials("export", "integrated.expt", "integrated.refl", "mtz.partiality_threshold=0.5")
    ours, theirs = map(gemmi.read_mtz_file, ("unmerged.mtz", "integrated.mtz"))
    assert ours.spacegroup == theirs.spacegroup
    # The cell and U, the angles, the axes, and the beam.
    words = [*range(15), *range(36, 41), 47, *range(59, 62), *range(80, 87), 114, 116]
    pairs = zip(ours.batches, theirs.batches, strict=True)
    report("batches", max(abs(a.floats[i] - b.floats[i]) for a, b in pairs for i in words))
    ours, theirs = observations(ours), observations(theirs)
    assert len(theirs) > 0.9 * len(ours)
    report("export", max(abs(ours[key] / row - 1).max() for key, row in theirs.items()))


def judge_merging(program, *options):
    dials(program, "integrated.expt", "integrated.refl", *options, "output.html=None")
    dials("scale", "symmetrized.expt", "symmetrized.refl", "output.html=None", "nproc=1")
    dials("export", "scaled.expt", "scaled.refl")
    dials("merge", "scaled.expt", "scaled.refl", "output.html=None")
    scaled = gemmi.read_mtz_file("scaled.mtz")
    report("wrong_group", scaled.spacegroup.hm != "I 4 2 2")
    intensities = gemmi.Intensities()
    intensities.import_mtz(scaled)
    intensities.prepare_for_merging(gemmi.DataType.Mean)
    report("r_meas", intensities.calculate_merging_stats(None)[0].r_meas())


def judge_stills(experiments, table):
    misses = []
    for number, experiment in enumerate(experiments):
        ours = table.select(table["id"] == number)
        reciprocal = np.reshape(experiment.crystal.get_A(), (3, 3))
        rays = array(ours, "miller_index") @ reciprocal.T + experiment.beam.get_s0()
        theirs = [experiment.detector[0].get_ray_intersection_px(tuple(ray)) for ray in rays]
        misses.append(abs(array(ours, "xyzcal.px")[:, :2] - theirs).max())
    report("pixels", max(misses))
    images = [experiment.imageset.indices()[0] for experiment in experiments[:6]]
    report("images", images != [0, 2, 4, 6, 6, 8] or not experiments.all_stills())
    dials("export", "integrated.expt", "integrated.refl")
    table = table.select(table.get_flags(table.flags.integrated_sum))
    ours = array(table, "intensity.sum.value") * array(table, "lp") / array(table, "qe")
    theirs = gemmi.read_mtz_file("integrated.mtz").column_with_label("I").array
    report("export", abs(np.sort(ours) / np.sort(theirs) - 1).max())


os.chdir("sweeps")
judge_sweep_predictions(*load("integrated"))
judge_mtz()
judge_merging("symmetry")
os.chdir("../stills")
judge_stills(*load("integrated"))
judge_merging("cosym", "nproc=1")
os.chdir("../many")
report(
    "lost", 4500 - len(flex.reflection_table.from_file("integrated.refl").experiment_identifiers())
)
