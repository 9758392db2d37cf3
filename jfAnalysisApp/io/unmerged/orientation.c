/* How a file's crystal lay. Programs fill in batch headers in different frames, or not at all, and
 * reindexing may leave them behind. So a header counts only if it puts the reflections on the Ewald
 * sphere; otherwise the orientation is fitted to the indices and their angles. */
#include "io/unmerged/reading.h"
#include "merge/equivalents.h"
#include "model/like_axes.h"

#define MOST_SLIP 0.05 /* of an axis's length, from one batch to the next */
#define SAME_BEAM 1e-3 /* of the wavelength */
#define SAME_CELL 5.0  /* per cent or degrees */
#define MOST_MISS 0.5  /* degrees, besides half a frame */
#define MOST_STILL_MISS 1.5
#define SHARE_ON_SPHERE 0.75
#define MOST_LENGTHS 3e4 /* Å, of a cell's three */
#define LEAST_WAVELENGTH 1e-3
#define MOST_WAVELENGTH 100.0
#define TILT_RESTRAINT 1e-6

enum { MOST_SAMPLED = 2000, LEAST_TO_FIT = 30, UNKNOWNS = 9 };

typedef struct sample {
    jf_observation *rows;
    size_t count, stride;
} sample;

static jf_vec3 vector_of(const float v[3])
{
    return jf_vec(v[0], v[1], v[2]);
}

bool jf_standard_axes(const jf_unit_cell *cell, jf_basis *axes)
{
    jf_error ignored;
    if (!jf_axes_of(cell, axes, &ignored) || !(cell->a + cell->b + cell->c < MOST_LENGTHS))
        return false;
    const jf_vec3 x = jf_unit(jf_reciprocal(axes).v[0]), z = jf_unit(axes->v[2]);
    const jf_basis frame = {{x, jf_cross(z, x), z}};
    for (int i = 0; i < 3; i++)
        axes->v[i] = jf_project(&frame, axes->v[i]);
    return true;
}

static bool cell_of_header(const jf_mtz_batch *header, jf_basis *axes)
{
    const float *cell = header->values.cell;
    return jf_standard_axes(&(jf_unit_cell){cell[0], cell[1], cell[2], cell[3], cell[4], cell[5]},
                            axes);
}

static bool axes_of_header(const jf_mtz_batch *header, jf_basis *axes)
{
    const float(*u)[3] = header->values.u;
    const jf_basis turn = {{vector_of(u[0]), vector_of(u[1]), vector_of(u[2])}};
    const double lengths = jf_length(turn.v[0]) + jf_length(turn.v[1]) + jf_length(turn.v[2]);
    const bool is_rotation = jf_volume(&turn) > 0.99 && lengths < 3.01;
    if (!is_rotation || !cell_of_header(header, axes))
        return false;
    for (int i = 0; i < 3; i++)
        axes->v[i] = jf_combine(&turn, axes->v[i]);
    return true;
}

static jf_vec3 axis_of_header(const jf_mtz_batch *header)
{
    const jf_vec3 axis = vector_of(header->values.scan_axis);
    const int32_t which = JF_MIN(JF_MAX(header->flags.scan_axis, 1), 3) - 1;
    return jf_length(axis) > 0 ? axis : vector_of(header->values.axes[which]);
}

static bool is_far(jf_vec3 a, jf_vec3 b)
{
    return jf_length(jf_subtract(a, b)) > MOST_SLIP * jf_length(a);
}

bool jf_headers_agree(const jf_mtz_batch *one, const jf_mtz_batch *other)
{
    const float wavelength = one->values.wavelength;
    jf_basis a, b;
    if (one->flags.dataset != other->flags.dataset ||
        fabsf(other->values.wavelength - wavelength) > SAME_BEAM * fabsf(wavelength) ||
        is_far(axis_of_header(one), axis_of_header(other)) ||
        is_far(vector_of(one->values.datum), vector_of(other->values.datum)))
        return false;
    return !axes_of_header(one, &a) || !axes_of_header(other, &b) ||
           !(is_far(a.v[0], b.v[0]) || is_far(a.v[1], b.v[1]) || is_far(a.v[2], b.v[2]));
}

static jf_vec3 vector_of_row(const jf_basis *reciprocal, const jf_observation *row)
{
    return jf_combine(reciprocal, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2]));
}

static double radians_at(const jf_scan *scan, double z)
{
    return (scan->start + z * scan->step) * JF_DEGREE;
}

/* In radians, roughly, from the Ewald sphere at its angle. */
static double miss_of(const jf_model *model, const jf_basis *reciprocal, const jf_observation *row)
{
    const jf_vec3 r =
        jf_rotate(vector_of_row(reciprocal, row), model->axis, radians_at(&model->scan, row->z));
    const double length = jf_length(r);
    return fabs(jf_dot(r, model->geometry.beam) / length + length * model->geometry.wavelength / 2);
}

/* The one that misses least, among the equivalents of a row. */
static jf_observation best_equivalent(const jf_model *model, const jf_basis *reciprocal,
                                      const jf_observation *row, const jf_equivalents *all)
{
    jf_observation best = *row, other = *row;
    for (uint32_t i = 1; i < all->count; i++) {
        jf_indices_of(jf_equivalent_key(all, i, row->hkl), other.hkl);
        if (miss_of(model, reciprocal, &other) < miss_of(model, reciprocal, &best))
            best = other;
    }
    return best;
}

static jf_basis reciprocal_of(const jf_model *model)
{
    const jf_basis axes = jf_axes_of_lattice(&model->lattice);
    return jf_reciprocal(&axes);
}

static bool puts_on_sphere(const jf_model *model, sample rows, const jf_equivalents *all)
{
    const jf_basis reciprocal = reciprocal_of(model);
    const double allowed =
        JF_DEGREE * (model->has_axis ? MOST_MISS + fabs(model->scan.step) / 2 : MOST_STILL_MISS);
    double tried = 0, near = 0;
    for (size_t i = 0; i < rows.count; i += rows.stride, tried++) {
        const jf_observation row = best_equivalent(model, &reciprocal, &rows.rows[i], all);
        near += miss_of(model, &reciprocal, &row) < allowed;
    }
    return model->geometry.wavelength > 0 && near >= SHARE_ON_SPHERE * tried;
}

/* Some programs put a file's operators in another order, and leave M/ISYM as it was. */
static bool restore_indices(const jf_model *model, sample rows, const jf_space_group *group)
{
    const jf_basis reciprocal = reciprocal_of(model);
    const jf_equivalents all = jf_equivalents_of(group, &(jf_change){{{1}, {0, 1}, {0, 0, 1}}});
    if (!model->has_axis || rows.count < LEAST_TO_FIT || !puts_on_sphere(model, rows, &all))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        rows.rows[i] = best_equivalent(model, &reciprocal, &rows.rows[i], &all);
    return true;
}

/* Takes vectors of any frame into the laboratory's: the beam along -z, and the axis towards x. */
static void place(jf_model *model, jf_basis axes, jf_vec3 axis, jf_vec3 beam)
{
    const jf_vec3 z = jf_scale(jf_unit(beam), -1), y = jf_unit(jf_cross(z, axis));
    const jf_basis frame = {{jf_cross(y, z), y, z}};
    for (int i = 0; i < 3; i++)
        axes.v[i] = jf_project(&frame, axes.v[i]);
    model->lattice = jf_lattice_of_axes(axes, JF_CENTRING_P);
    model->axis = jf_project(&frame, jf_unit(axis));
}

/* The mean of the batches' lattices, with the beam and the axis of one of them. */
static bool place_by_headers(jf_model *model, const jf_batch *batches, const jf_mtz_batch *header)
{
    jf_basis mean = {0}, axes;
    double count = 0;
    for (uint32_t i = 0; i < model->scan.frames; i++)
        if (batches[i].header && axes_of_header(batches[i].header, &axes)) {
            count++;
            for (int j = 0; j < 3; j++)
                mean.v[j] = jf_add_scaled(mean.v[j], jf_subtract(axes.v[j], mean.v[j]), 1 / count);
        }
    const jf_vec3 beam = jf_scale(vector_of(header->values.source), -1);
    const jf_vec3 across = fabs(beam.x) < 0.5 ? jf_vec(1, 0, 0) : jf_vec(0, 0, 1);
    place(model, mean, model->has_axis ? axis_of_header(header) : across, beam);
    return count > 0;
}

/* Seen from the crystal, the beam is p·cos φ + q·sin φ + w, with w along the axis. So the condition
 * of diffraction, beam·r = -λr²/2, is linear in the three vectors. */
static bool fit_beam(const jf_model *model, const jf_basis *axes, sample rows, jf_basis *beam)
{
    const jf_basis reciprocal = jf_reciprocal(axes);
    double system[UNKNOWNS][UNKNOWNS + 1] = {{0}}, found[UNKNOWNS];
    for (size_t i = 0; i < rows.count; i += rows.stride) {
        const jf_vec3 r = vector_of_row(&reciprocal, &rows.rows[i]), u = jf_unit(r);
        const double angle = radians_at(&model->scan, rows.rows[i].z);
        const double c = cos(angle), s = sin(angle);
        const double sine = jf_length(r) * model->geometry.wavelength / 2;
        const double terms[UNKNOWNS + 1] = {c * u.x, c * u.y, c * u.z, s * u.x, s * u.y,
                                            s * u.z, u.x,     u.y,     u.z,     -sine};
        for (int j = 0; j < UNKNOWNS; j++) {
            for (int k = j; k <= UNKNOWNS; k++)
                system[j][k] += terms[j] * terms[k];
            system[j][j] += j >= 6 ? TILT_RESTRAINT : 0;
        }
    }
    if (rows.count < LEAST_TO_FIT || !jf_solve(system[0], UNKNOWNS, UNKNOWNS + 1, found))
        return false;
    for (size_t i = 0; i < 3; i++)
        beam->v[i] = jf_vec(found[3 * i], found[3 * i + 1], found[3 * i + 2]);
    return true;
}

static bool place_by_rows(jf_model *model, const jf_basis *axes, sample rows)
{
    jf_basis beam;
    if (!model->has_axis || !fit_beam(model, axes, rows, &beam))
        return false;
    /* The fit is surest in the middle of the scan, so the beam is turned back from there. */
    const double middle = radians_at(&model->scan, model->scan.frames / 2.0);
    const jf_vec3 axis = jf_unit(jf_cross(beam.v[1], beam.v[0]));
    const jf_vec3 there = jf_combine(&beam, jf_vec(cos(middle), sin(middle), 1));
    place(model, *axes, axis, jf_rotate(there, axis, middle));
    return true;
}

static const jf_mtz_batch *middle_header(const jf_batch *batches, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (batches[(i + count / 2) % count].header)
            return batches[(i + count / 2) % count].header;
    return NULL;
}

static double wavelength_of(const jf_mtz *mtz, const jf_mtz_batch *header)
{
    const int32_t dataset = header ? header->flags.dataset : 0;
    const bool is_listed = dataset > 0 && (size_t)dataset <= mtz->dataset_count;
    const double found = header && header->values.wavelength > 0
                             ? header->values.wavelength
                             : mtz->wavelengths[is_listed ? dataset - 1 : 0];
    return found > LEAST_WAVELENGTH && found < MOST_WAVELENGTH ? found : 0;
}

/* A batch's own cell, unless it is of another setting than the file's. */
static jf_basis likely_cell(const jf_mtz *mtz, const jf_mtz_batch *header)
{
    jf_basis common, own;
    jf_standard_axes(&mtz->cell, &common);
    return header && cell_of_header(header, &own) && jf_cell_difference(&own, &common) < SAME_CELL
               ? own
               : common;
}

void jf_orient_crystal(jf_observed_crystal *crystal, const jf_mtz_source *source,
                       jf_observation *rows, size_t count)
{
    static const jf_equivalents as_given = {.count = 1};
    const jf_batches *batches = &source->batches;
    jf_model *model = &crystal->model;
    const jf_batch *own = &batches->all[crystal->first_frame + 1 - batches->first_number];
    const jf_mtz_batch *header = middle_header(own, model->scan.frames);
    const sample some = {rows, count, count / MOST_SAMPLED + 1};
    const jf_basis cell = likely_cell(&source->mtz, header);
    model->has_lattice = true;
    model->geometry =
        (jf_geometry){.beam = {0, 0, -1}, .wavelength = wavelength_of(&source->mtz, header)};
    const bool has_header = header && place_by_headers(model, own, header);
    const jf_model stated = *model;
    if ((has_header && puts_on_sphere(model, some, &as_given)) ||
        (place_by_rows(model, &cell, some) && puts_on_sphere(model, some, &as_given))) {
        crystal->has_orientation = true;
        return;
    }
    *model = stated;
    crystal->has_orientation = has_header && restore_indices(model, some, source->group);
    if (!crystal->has_orientation)
        place(model, cell, jf_vec(1, 0, 0), model->geometry.beam);
}
