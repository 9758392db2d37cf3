#include "features/runs/serial/histograms.h"

#include <string.h>

static const double widest_angle = 180;

/* A value outside the range counts nowhere. */
static void add_to_bin(double *bins, int count, double share, double weight)
{
    if (share >= 0 && share < 1)
        bins[(int)(share * count)] += weight;
}

static void add_cell(jf_histograms *own, const jf_unit_cell *cell)
{
    const double lengths[] = {cell->a, cell->b, cell->c};
    const double angles[] = {cell->alpha, cell->beta, cell->gamma};
    for (int axis = 0; axis < JF_CELL_AXES; axis++) {
        add_to_bin(own->lengths[axis], JF_LENGTH_BINS, lengths[axis] / own->longest_cell, 1);
        add_to_bin(own->angles[axis], JF_ANGLE_BINS, angles[axis] / widest_angle, 1);
    }
}

static void lay_out_image(jf_histograms *own, jf_window window)
{
    own->window = window;
    own->binning = (JF_MAX(window.width, window.height) - 1) / JF_POWDER_SIDE + 1;
    own->powder.width = (int32_t)((window.width - 1) / own->binning + 1);
    own->powder.height = (int32_t)((window.height - 1) / own->binning + 1);
}

static void add_spot(jf_histograms *own, const jf_spot *spot, double background, double weight)
{
    /* A spot before the window wraps to a large number. */
    const uint32_t x = (uint32_t)spot->x - own->window.x, y = (uint32_t)spot->y - own->window.y;
    if (x < own->window.width && y < own->window.height) {
        double *block =
            &own->image[y / own->binning * (uint32_t)own->powder.width + x / own->binning];
        own->powder.highest = fmax(own->powder.highest, *block += weight);
    }
    if (spot->d > 0 && own->highest_q > 0) {
        const double share = 2 * JF_PI / spot->d / own->highest_q;
        add_to_bin(own->spots, JF_POWDER_BINS, share, weight);
        add_to_bin(own->intensity, JF_POWDER_BINS, share,
                   weight * ((double)spot->intensity - background * spot->pixels));
    }
}

void jf_histograms_begin(void *work, double width)
{
    jf_histograms *histograms = work;
    const double longest_cell = histograms->longest_cell;
    (void)width;
    memset(histograms, 0, sizeof *histograms);
    histograms->longest_cell = longest_cell;
}

void jf_histograms_add(void *work, int64_t place, jf_frame_outcome outcome, const jf_result *hit)
{
    jf_histograms *histograms = work;
    const jf_window window = hit->window;
    (void)place;
    if (outcome != JF_OUTCOME_HIT)
        return;
    if (histograms->binning == 0)
        lay_out_image(histograms, window);
    if (histograms->highest_q == 0 && hit->has_geometry)
        histograms->highest_q = 2 * JF_PI * sqrt(jf_most_inverse_d_squared(&hit->geometry, window));
    for (int32_t i = 0; i < hit->scalars.index.lattices; i++)
        add_cell(histograms, &hit->crystals[i].cell);
    for (int32_t i = 0; i < hit->scalars.spots; i++)
        if (!jf_is_lone_pixel(&hit->spots[i]))
            add_spot(histograms, &hit->spots[i], hit->scalars.background, 1);
}

void jf_histograms_take_back(void *work, const jf_sparse_hit *hit)
{
    jf_histograms *own = work;
    for (int32_t i = 0; i < hit->count; i++)
        if (!jf_is_lone_pixel(&hit->spots[i]))
            add_spot(own, &hit->spots[i], hit->background, -1);
    own->powder.highest = 0;
    for (int32_t block = 0; block < own->powder.width * own->powder.height; block++)
        own->powder.highest = JF_MAX(own->powder.highest, own->image[block]);
}

/* A column is its `sums`, or else the middles of bins from 0 to `range`. */
typedef struct source {
    size_t count;
    const double *sums;
    double range;
} source;

static source source_of(const jf_histograms *own, size_t column)
{
    const size_t rings = own->highest_q > 0 ? JF_POWDER_BINS : 0;
    switch (column) {
    case JF_LENGTH_MIDDLES:
        return (source){JF_LENGTH_BINS, .range = own->longest_cell};
    case JF_ANGLE_MIDDLES:
        return (source){JF_ANGLE_BINS, .range = widest_angle};
    case JF_POWDER_MIDDLES:
        return (source){rings, .range = own->highest_q};
    case JF_POWDER_SPOTS:
        return (source){rings, .sums = own->spots};
    case JF_POWDER_INTENSITY:
        return (source){rings, .sums = own->intensity};
    case JF_POWDER_IMAGE:
        return (source){(size_t)own->powder.width * (size_t)own->powder.height, .sums = own->image};
    default:
        return column < JF_CELL_ANGLES
                   ? (source){JF_LENGTH_BINS, .sums = own->lengths[column - JF_CELL_LENGTHS]}
                   : (source){JF_ANGLE_BINS, .sums = own->angles[column - JF_CELL_ANGLES]};
    }
}

size_t jf_histograms_read(const jf_histograms *histograms, size_t column, double *values,
                          size_t capacity)
{
    const source from = source_of(histograms, column);
    const size_t count = JF_MIN(from.count, capacity);
    for (size_t i = 0; i < count; i++)
        values[i] = from.sums ? from.sums[i] : ((double)i + 0.5) * from.range / (double)from.count;
    return count;
}
