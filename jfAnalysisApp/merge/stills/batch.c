#include "merge/stills/batch.h"

#include <stdlib.h>

/* In the usual intensity and length. Squares of squares must fit in a float. */
static const double least_sigma = 1e-5, most_intensity = 1e6, most_length = 8;

typedef struct filling {
    jf_batch *batch;
    const jf_batch_source *source;
} filling;

typedef struct adding {
    const jf_batch *batch;
    jf_running_sums *sums;
    size_t slices; /* a power of 2 */
} adding;

static jf_vec3 point_of(const jf_basis *reciprocal, const jf_still_row *row)
{
    return jf_combine(reciprocal, jf_vec(row->hkl[0], row->hkl[1], row->hkl[2]));
}

/* To first order, which is ample within a reflecting range. */
static double excitation_of(const jf_still *still, jf_vec3 point)
{
    return still->has_orientation
               ? jf_dot(point, still->beam) + still->wavelength * jf_dot(point, point) / 2
               : 0;
}

/* The r.m.s. excitation, which tells how far from the sphere its program looked, and the r.m.s.
 * length. Further passes leave out rows that lie far off. */
static jf_still_units extent_of(const jf_stills *stills, const jf_still *still)
{
    const jf_basis reciprocal = jf_reciprocal(&still->axes);
    const jf_still_row *rows = stills->rows + still->first_row;
    for (double limit = INFINITY;;) {
        double count = 0, lengths = 0, excitations = 0, most = 0;
        for (size_t i = 0; i < still->rows; i++) {
            const jf_vec3 point = point_of(&reciprocal, &rows[i]);
            const double square = jf_square(excitation_of(still, point));
            if (square <= limit)
                count++, lengths += jf_dot(point, point), excitations += square,
                    most = JF_MAX(most, square);
        }
        limit = 50 * excitations / count;
        if (!(most > limit))
            return (jf_still_units){sqrt(lengths / count), sqrt(excitations / count), 0};
    }
}

/* A geometric mean, on which zingers have little effect. */
static double usual_intensity_of(const jf_stills *stills, const jf_still *still)
{
    const jf_still_row *rows = stills->rows + still->first_row;
    double sum = 0;
    for (size_t i = 0; i < still->rows; i++)
        sum += log((double)fabsf(rows[i].intensity.value) + rows[i].intensity.sigma);
    return 2 * exp(sum / (double)still->rows);
}

jf_still_units jf_still_units_of(const jf_stills *stills)
{
    enum { SAMPLE = 63 };
    double lengths[SAMPLE], excitations[SAMPLE], intensities[SAMPLE];
    size_t count = 0;
    for (size_t i = 0; i < stills->count && count < SAMPLE; i++) {
        if (stills->each[i].rows < JF_LEAST_STILL_ROWS || i * SAMPLE < count * stills->count)
            continue;
        const jf_still_units own = extent_of(stills, &stills->each[i]);
        lengths[count] = own.length, excitations[count] = own.excitation;
        intensities[count++] = usual_intensity_of(stills, &stills->each[i]);
    }
    jf_sort_numbers(lengths, count);
    jf_sort_numbers(excitations, count);
    jf_sort_numbers(intensities, count);
    return (jf_still_units){lengths[count / 2], excitations[count / 2], intensities[count / 2]};
}

/* A crystal's own window says something of its reflecting range, and so do the others'. Points
 * that were put on the sphere tell nothing of their partiality. */
static double excitation_factor(const jf_batch_source *source, const jf_still *still)
{
    const double own = extent_of(&source->stills, still).excitation, least = 1e-6;
    const double usual = source->units->excitation > least ? source->units->excitation : own;
    return own > least ? 1 / sqrt(own * usual) : 0;
}

static void fill_rows(jf_fitted *own, const jf_batch_source *source, const jf_change *change)
{
    const jf_still *still = own->still;
    const jf_lattice_group *lattice = &source->orbits->lattice;
    const jf_equivalents equivalents = jf_lattice_equivalents(lattice, change);
    const jf_basis reciprocal = jf_reciprocal(&still->axes);
    const jf_vec3 up = fabs(still->beam.y) < 0.9 ? jf_vec(0, 1, 0) : jf_vec(0, 0, 1);
    const jf_vec3 x = jf_unit(jf_cross(up, still->beam)), y = jf_cross(still->beam, x);
    const double factor = excitation_factor(source, still), shrink = 1 / source->units->length;
    const double dim = 1 / source->units->intensity;
    for (size_t i = 0; i < still->rows; i++) {
        const jf_still_row *from = &source->stills.rows[still->first_row + i];
        const jf_vec3 point = point_of(&reciprocal, from), scaled = jf_scale(point, shrink);
        const double value = from->intensity.value * dim, sigma = from->intensity.sigma * dim;
        if (!(fabs(value) + sigma < most_intensity && jf_length(scaled) < most_length))
            continue;
        jf_batch_row *row = &own->rows[own->count++];
        row->point = (jf_still_point){(float)(excitation_of(still, point) * factor),
                                      (float)jf_dot(scaled, x), (float)jf_dot(scaled, y),
                                      (float)jf_length(scaled)};
        row->value = (float)value, row->variance = (float)jf_square(JF_MAX(sigma, least_sigma));
        row->key = jf_orbit_key(lattice, &equivalents, from->hkl, &row->place);
        row->weight = 0;
    }
}

static void fill_crystal(void *context, size_t index, int worker)
{
    const filling *work = context;
    const jf_batch_source *source = work->source;
    jf_fitted *own = &work->batch->fitted[index];
    jf_change change;
    (void)worker;
    if (own->still->rows < JF_LEAST_STILL_ROWS)
        return;
    if (!jf_change_to_common(source->cell, &source->orbits->lattice, &own->still->axes, &change)) {
        own->outcome = JF_STILL_OTHER_CELL;
        return;
    }
    own->axes = jf_changed(&own->still->axes, &change);
    fill_rows(own, source, &change);
    if (own->count < JF_LEAST_STILL_ROWS)
        own->count = 0;
    else
        own->outcome = JF_STILL_MERGED;
    for (jf_batch_row *row = own->rows; row < own->rows + own->count; row++)
        jf_orbits_find(source->orbits, row->key, &row->place);
}

static bool add_new_orbits(const jf_batch *own, jf_orbits *orbits, jf_error *error)
{
    for (const jf_fitted *each = own->fitted; each < own->fitted + own->count; each++)
        for (jf_batch_row *row = each->rows; row < each->rows + each->count; row++)
            if (row->place.orbit == JF_NO_ORBIT &&
                !jf_orbits_add(orbits, row->key, &row->place, error))
                return false;
    return true;
}

bool jf_batch_fill(jf_batch *own, const jf_batch_source *source, jf_error *error)
{
    const jf_stills *stills = &source->stills;
    const jf_still *last = &stills->each[stills->count - 1];
    const size_t first = stills->each->first_row;
    *own = (jf_batch){.row_count = last->first_row + last->rows - first,
                      .crystals = own->crystals,
                      .rows = own->rows};
    if (!jf_buffer_reserve(&own->crystals, stills->count * sizeof(jf_fitted), error) ||
        !jf_buffer_reserve(&own->rows, own->row_count * sizeof(jf_batch_row), error))
        return false;
    own->fitted = own->crystals.data;
    for (const jf_still *still = stills->each; still <= last; still++) {
        own->fitted[own->count++] =
            (jf_fitted){still, (jf_batch_row *)own->rows.data + (still->first_row - first),
                        .outcome = JF_STILL_TOO_FEW};
        own->most_rows = JF_MAX(own->most_rows, still->rows);
        own->sets |= 1U << (still->state + 1);
    }
    jf_pool_run(source->pool, own->count, fill_crystal, &(filling){own, source});
    return add_new_orbits(own, source->orbits, error);
}

static void add_row(jf_running_sum *sum, const jf_batch_row *row)
{
    const double weighted = (double)row->weight * row->estimate;
    sum->weight += row->weight, sum->values += weighted, sum->squares += weighted * row->estimate;
    sum->fair_weight += row->fair_weight, sum->count++;
}

/* A step takes one half set, and its share of the runs of unique reflections. */
static void add_slice(void *context, size_t index, int worker)
{
    enum { RUN = 64 };
    const adding *work = context;
    const jf_batch *batch = work->batch;
    const size_t half = index % JF_HALVES, slice = index / JF_HALVES;
    (void)worker;
    for (const jf_fitted *each = batch->fitted; each < batch->fitted + batch->count; each++) {
        if (each->outcome != JF_STILL_MERGED || (size_t)each->still->half != half)
            continue;
        jf_running_sum *all = jf_parts_of(work->sums, each->still->state + 1, 0) + 2 * half;
        for (const jf_batch_row *row = each->rows; row < each->rows + each->count; row++)
            if (row->weight > 0 && (row->signed_unique / RUN & (work->slices - 1)) == slice)
                add_row(&all[row->signed_unique / 2 * JF_PARTS + row->signed_unique % 2], row);
    }
}

void jf_batch_add_to(const jf_batch *own, jf_running_sums *sums, jf_pool *pool)
{
    const size_t slices = pool && jf_pool_threads(pool) >= 6 ? 4 : 1;
    jf_pool_run(pool, JF_HALVES * slices, add_slice, &(adding){own, sums, slices});
}

void jf_batch_free(jf_batch *own)
{
    free(own->crystals.data);
    free(own->rows.data);
    *own = (jf_batch){0};
}
