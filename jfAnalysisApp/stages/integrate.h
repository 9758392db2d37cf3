/* Summation integration: which pixels belong to a reflection, and its intensity from their sums.
 * docs/integration.md gives the rules. */
#ifndef JF_STAGES_INTEGRATE_H
#define JF_STAGES_INTEGRATE_H

#include "stages/background.h"
#include "stages/match.h"

enum {
    JF_MAX_INTEGRATE_RADIUS = 31, /* so that a row of a shoebox fits 64 bits */
    JF_MAX_SHOEBOX_SIDE = 2 * JF_MAX_INTEGRATE_RADIUS + 1,
    JF_MIN_BACKGROUND_PIXELS = 6
};

typedef struct jf_integrate_plan {
    jf_integrate_settings settings;
    double most_inverse_d2; /* where the last resolution shell ends */
} jf_integrate_plan;

/* The square of pixels around a prediction, in detector coordinates. It may pass the frame's edge.
 */
typedef struct jf_shoebox {
    double x, y;
    int32_t left, top, side;
} jf_shoebox;

/* One of its rows: bit i is the pixel at left + i. */
typedef struct jf_shoebox_row {
    uint64_t peak, background;
} jf_shoebox_row;

typedef struct jf_peak_sums {
    int64_t sum;
    int32_t count, invalid;
} jf_peak_sums;

/* A walk over the other predictions in the squares around a shoebox. */
typedef struct jf_neighbours {
    uint32_t own, link;
    uint32_t left, right, bottom, column, row;
} jf_neighbours;

JF_BEGIN_C

/* Refuses radii that are out of order. */
bool jf_integrate_check(const jf_integrate_settings *settings, jf_error *error);
jf_integrate_plan jf_integrate_plan_of(const jf_config *config, const jf_geometry *geometry,
                                       jf_window window);
/* Closes the list up over the reflections that were given up, and returns its new length. */
uint32_t jf_keep_integrated(jf_intensity *intensities, uint32_t count);

JF_END_C

JF_SHARED jf_shoebox jf_shoebox_of(const jf_integrate_settings *radii, const jf_reflection *row)
{
    const int32_t reach = (int32_t)ceil(radii->outer_radius);
    const jf_shoebox box = {row->x, row->y, (int32_t)row->x - reach, (int32_t)row->y - reach,
                            2 * reach + 1};
    return box;
}

/* From a point to the centre of a pixel of the shoebox. */
JF_SHARED double jf_squared_distance(const jf_shoebox *box, int32_t column, int32_t row, double x,
                                     double y)
{
    const double dx = box->left + column + 0.5 - x, dy = box->top + row + 0.5 - y;
    return dx * dx + dy * dy;
}

/* As it would be with no neighbours. */
JF_SHARED jf_shoebox_row jf_shoebox_row_at(const jf_integrate_settings *radii,
                                           const jf_shoebox *box, int32_t row)
{
    jf_shoebox_row pixels = {0, 0};
    for (int32_t column = 0; row < box->side && column < box->side; column++) {
        const double r2 = jf_squared_distance(box, column, row, box->x, box->y);
        pixels.peak |= (uint64_t)(r2 < radii->radius * radii->radius) << column;
        pixels.background |= (uint64_t)(r2 >= radii->inner_radius * radii->inner_radius &&
                                        r2 < radii->outer_radius * radii->outer_radius)
                             << column;
    }
    return pixels;
}

JF_SHARED jf_neighbours jf_neighbours_of(const jf_integrate_settings *radii,
                                         const jf_match_grid *grid, const jf_shoebox *box,
                                         uint32_t own)
{
    const jf_window window = grid->window;
    const double reach = radii->outer_radius + radii->radius;
    jf_neighbours walk;
    walk.own = own, walk.link = 0;
    walk.column = walk.left = jf_match_step(box->x - reach, window.x, window.width);
    walk.right = jf_match_step(box->x + reach, window.x, window.width);
    walk.row = jf_match_step(box->y - reach, window.y, window.height);
    walk.bottom = jf_match_step(box->y + reach, window.y, window.height);
    return walk;
}

/* NULL after the last. Their order is left to chance, and nothing depends on it. */
JF_SHARED const jf_reflection *jf_next_neighbour(const jf_match_grid *grid,
                                                 const jf_reflection *rows, jf_neighbours *walk)
{
    while (walk->link || walk->row <= walk->bottom) {
        const uint32_t link = walk->link;
        if (link) {
            walk->link = grid->next[link - 1];
            if (link - 1 != walk->own)
                return &rows[link - 1];
            continue;
        }
        walk->link = grid->first[walk->row * jf_match_columns(grid->window) + walk->column];
        if (walk->column++ == walk->right)
            walk->column = walk->left, walk->row++;
    }
    return NULL;
}

JF_SHARED bool jf_is_within(const jf_shoebox *box, const jf_reflection *other, double distance)
{
    const double dx = other->x - box->x, dy = other->y - box->y;
    return dx * dx + dy * dy < distance * distance;
}

/* Takes a neighbour's disc out of the background, and gives it the peak pixels that are nearer to
 * it. */
JF_SHARED void jf_yield_to(const jf_integrate_settings *radii, const jf_shoebox *box, int32_t row,
                           const jf_reflection *other, jf_shoebox_row *pixels)
{
    if (fabs(box->top + row + 0.5 - other->y) >= radii->radius)
        return;
    const int32_t first = (int32_t)floor(other->x - radii->radius) - box->left;
    const int32_t last = (int32_t)floor(other->x + radii->radius) - box->left;
    for (int32_t column = JF_MAX(first, 0); column <= JF_MIN(last, box->side - 1); column++) {
        const double r2 = jf_squared_distance(box, column, row, other->x, other->y);
        if (r2 >= radii->radius * radii->radius)
            continue;
        pixels->background &= ~((uint64_t)1 << column);
        if (r2 < jf_squared_distance(box, column, row, box->x, box->y))
            pixels->peak &= ~((uint64_t)1 << column);
    }
}

/* A pixel outside the frame is an error. */
JF_SHARED int32_t jf_shoebox_value(const jf_image *image, jf_window window, const jf_shoebox *box,
                                   int32_t column, int32_t row)
{
    const uint32_t x = (uint32_t)(box->left + column) - window.x;
    const uint32_t y = (uint32_t)(box->top + row) - window.y;
    return x < image->width && y < image->height ? jf_image_value(image, x, y) : JF_ERROR_VALUE;
}

JF_SHARED void jf_peak_add(jf_peak_sums *peak, int32_t value)
{
    peak->count++;
    peak->invalid += !jf_is_valid(value);
    peak->sum += jf_is_valid(value) ? value : 0;
}

/* A sigma of 0 marks it. */
JF_SHARED jf_intensity jf_given_up(void)
{
    const jf_intensity none = {0, 0, 0, 0};
    return none;
}

JF_SHARED jf_intensity jf_intensity_of(jf_peak_sums peak, jf_moments around, double gain,
                                       uint32_t reflection)
{
    if (peak.count == 0 || peak.invalid > 0 || around.count < JF_MIN_BACKGROUND_PIXELS)
        return jf_given_up();
    const double sum = (double)peak.sum, share = (double)peak.count / around.count;
    const double under = share * (double)around.sum;
    /* A peak that holds less than its background is known to have fallen short by chance, and its
     * own counts would understate its variance. Nor does an empty background prove one of 0. */
    const double counts = fmax(fmax(sum, (sum + under) / 2), 0.0);
    const double variance = gain * (counts + share * share * fmax((double)around.sum, gain));
    const jf_intensity made = {sum - under, sqrt(variance),
                               (float)((double)around.sum / around.count), reflection};
    return made;
}

#endif
