#include "merge/stills/common_cell.h"

#include <string.h>

enum { SAMPLE = 256, CANDIDATES = 12 };
/* Per cent and degrees. The most is what indexers usually allow. */
static const double least_limit = 1.5, most_limit = 5;

typedef struct sample {
    const jf_basis *axes[SAMPLE];
    size_t count;
} sample;

static void draw_sample(const jf_stills *stills, sample *own)
{
    size_t usable = 0, seen = 0;
    for (size_t i = 0; i < stills->count; i++)
        usable += stills->each[i].rows >= JF_LEAST_STILL_ROWS;
    own->count = 0;
    for (size_t i = 0; i < stills->count; i++)
        if (stills->each[i].rows >= JF_LEAST_STILL_ROWS && seen++ * SAMPLE >= own->count * usable)
            own->axes[own->count++] = &stills->each[i].axes;
}

void jf_cell_sums_add(jf_cell_sums *sums, const jf_basis *axes)
{
    sums->count++;
    for (int i = 0; i < 3; i++) {
        sums->squares[i] += jf_dot(axes->v[i], axes->v[i]);
        sums->products[i] += jf_dot(axes->v[(i + 1) % 3], axes->v[(i + 2) % 3]);
    }
}

void jf_mean_axes(const jf_cell_sums *sums, jf_basis *axes)
{
    if (sums->count == 0)
        return;
    const double a = sqrt(sums->squares[0]), bx = sums->products[2] / a, cx = sums->products[1] / a;
    const double by = sqrt(sums->squares[1] - bx * bx), cy = (sums->products[0] - bx * cx) / by;
    const double cz = sqrt(sums->squares[2] - cx * cx - cy * cy);
    *axes = (jf_basis){{jf_vec(a, 0, 0), jf_vec(bx, by, 0), jf_vec(cx, cy, cz)}};
    for (int i = 0; i < 3; i++)
        axes->v[i] = jf_scale(axes->v[i], 1 / sqrt(sums->count));
}

/* The more of the sample are near to it, and the nearer, the higher. */
static double support_of(const sample *own, const jf_basis *reduced)
{
    double support = 0;
    for (size_t i = 0; i < own->count; i += 1 + own->count / 100) {
        const jf_basis like = jf_axes_like(own->axes[i], reduced);
        support += 1 / (1 + jf_square(jf_cell_difference(&like, reduced) / least_limit));
    }
    return support;
}

static void take_typical(const sample *own, jf_common_cell *cell)
{
    double best = -1;
    const size_t count = JF_MIN(own->count, (size_t)CANDIDATES);
    for (size_t i = 0; i < count; i++) {
        const jf_basis *axes = own->axes[i * own->count / count], reduced = jf_niggli(*axes);
        const double support = support_of(own, &reduced);
        if (support > best)
            best = support, cell->axes = reduced, cell->usual = jf_change_between(axes, &reduced);
    }
}

static void take_mean(const sample *own, jf_common_cell *cell)
{
    double differences[SAMPLE];
    size_t count = 0;
    jf_cell_sums sums = {0};
    for (size_t i = 0; i < own->count; i++) {
        const jf_basis like = jf_axes_like(own->axes[i], &cell->axes);
        differences[count] = jf_cell_difference(&like, &cell->axes);
        if (differences[count] <= cell->limit)
            count++, jf_cell_sums_add(&sums, &like);
    }
    if (count == 0)
        return;
    jf_mean_axes(&sums, &cell->axes);
    jf_sort_numbers(differences, count);
    const double unknown = 1 / sqrt(sums.count);
    cell->scatter = differences[count / 2];
    cell->limit = fmin(fmax(5 * cell->scatter, least_limit) + 3 * unknown, most_limit);
    cell->doubt = fmin(0.3 + 3 * cell->scatter + 1.5 * unknown, JF_LATTICE_TOLERANCE);
}

bool jf_find_common_cell(const jf_stills *stills, jf_common_cell *cell)
{
    sample own;
    draw_sample(stills, &own);
    if (own.count == 0)
        return false;
    *cell = (jf_common_cell){.limit = most_limit};
    take_typical(&own, cell);
    for (int round = 0; round < 3; round++)
        take_mean(&own, cell);
    return true;
}

bool jf_change_to_common(const jf_common_cell *cell, const jf_lattice_group *lattice,
                         const jf_basis *axes, jf_change *change)
{
    const jf_basis as_usual = jf_changed(axes, &cell->usual);
    *change = cell->usual;
    if (jf_volume(&as_usual) > 0 &&
        jf_cell_difference(&as_usual, &cell->axes) <= fmin(cell->doubt / 2, cell->limit))
        return true;
    const jf_basis like = jf_axes_like(axes, &cell->axes);
    const jf_change further = jf_change_between(&as_usual, &like);
    bool is_alike = false;
    for (int i = 0; i < lattice->count; i++)
        is_alike |= memcmp(&further, &lattice->rotations[i], sizeof further) == 0;
    if (!is_alike)
        *change = jf_change_between(axes, &like);
    return jf_cell_difference(&like, &cell->axes) <= cell->limit;
}
