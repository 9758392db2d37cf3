#include "support/merging/mtz_rows.h"

#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/export/mtz.h"
#include "model/like_axes.h"
#include "support/contents.h"
#include "support/files.h"

static const jf_mtz_column columns[] = {{"H", 'H', false},      {"K", 'H', false},
                                        {"L", 'H', false},      {"M/ISYM", 'Y', false},
                                        {"BATCH", 'B', false},  {"I", 'J', false},
                                        {"SIGI", 'Q', false},   {"IPR", 'J', false},
                                        {"SIGIPR", 'Q', false}, {"FRACTIONCALC", 'R', false},
                                        {"ROT", 'R', false},    {"MPART", 'I', false},
                                        {"FLAG", 'I', false}};

static void put_vector(float into[3], jf_vec3 v)
{
    into[0] = (float)v.x, into[1] = (float)v.y, into[2] = (float)v.z;
}

static jf_mtz_batch batch_of(const sweep_rows *made, size_t sweep, uint32_t frame)
{
    const jf_model *model = &made->sweeps.crystals[sweep].model;
    const jf_basis own = jf_axes_of_lattice(&model->lattice);
    const jf_basis axes = jf_changed(&own, &made->changes[sweep]);
    const jf_unit_cell cell = jf_cell_of(&axes);
    const jf_vec3 x = jf_unit(jf_reciprocal(&axes).v[0]), z = jf_unit(axes.v[2]);
    const double start = model->scan.start + frame * model->scan.step;
    jf_mtz_batch batch = {(int32_t)(sweep * BATCHES_A_SWEEP + frame + 1),
                          {.words = 185, .integers = 29, .reals = 156, .dataset = 1},
                          {.cell = {(float)cell.a, (float)cell.b, (float)cell.c, (float)cell.alpha,
                                    (float)cell.beta, (float)cell.gamma},
                           .phi_start = (float)start,
                           .phi_end = (float)(start + model->scan.step),
                           .wavelength = (float)model->geometry.wavelength}};
    put_vector(batch.values.u[0], x);
    put_vector(batch.values.u[1], jf_cross(z, x));
    put_vector(batch.values.u[2], z);
    put_vector(batch.values.scan_axis, model->axis);
    put_vector(batch.values.source, jf_scale(model->geometry.beam, -1));
    return batch;
}

static mtz_row row_of(const sweep_rows *made, size_t place)
{
    const jf_observation *row = &made->sweeps.rows[place];
    const jf_scan *scan = &made->sweeps.crystals[row->sweep].model.scan;
    const int32_t *seen = made->truths[place].hkl;
    int32_t hkl[3] = {seen[0], seen[1], seen[2]};
    const int32_t isym = jf_to_asymmetric_unit(made->group, hkl);
    return (mtz_row){{(float)hkl[0], (float)hkl[1], (float)hkl[2]},
                     (float)isym,
                     (float)(row->sweep * BATCHES_A_SWEEP + 1) + floorf(row->z),
                     row->summed.value,
                     row->summed.sigma,
                     row->fitted.value,
                     row->fitted.sigma,
                     .fraction = 1,
                     .rot = (float)(scan->start + row->z * scan->step)};
}

jf_mtz mtz_of_sweeps(const sweep_rows *made)
{
    const jf_sweeps *sweeps = &made->sweeps;
    jf_mtz mtz = {.cell = made->plan.cell,
                  .wavelengths = {made->plan.wavelength},
                  .dataset_count = 1,
                  .columns = columns,
                  .column_count = JF_COUNT(columns),
                  .values = must_allocate(3 * sweeps->row_count * sizeof(mtz_row)),
                  .batches = must_allocate(sweeps->count * BATCHES_A_SWEEP * sizeof(jf_mtz_batch))};
    snprintf(mtz.space_group, sizeof mtz.space_group, "%s", made->group->name);
    for (size_t i = 0; i < sweeps->count; i++)
        for (uint32_t frame = 0; frame < sweeps->crystals[i].model.scan.frames; frame++)
            mtz.batches[mtz.batch_count++] = batch_of(made, i, frame);
    for (; mtz.row_count < sweeps->row_count; mtz.row_count++)
        rows_of_mtz(&mtz)[mtz.row_count] = row_of(made, mtz.row_count);
    return mtz;
}

void write_mtz(const char *name, const jf_mtz *mtz)
{
    jf_error error;
    unlink(scratch_path("%s", name).text);
    if (!jf_mtz_save(scratch_path("%s", name).text, mtz, &error))
        testAbort("%s", error.text);
}
