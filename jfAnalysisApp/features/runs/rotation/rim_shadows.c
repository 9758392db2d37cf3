#include "features/runs/rotation/rim_shadows.h"

/* Each side of the frame is taken in a few stretches, one area deep, in the outermost lines. */
enum { LAST = JF_AREAS_A_SIDE - 1, STRETCH = 4, LINES = 2 };
static const double least_change = 0.15, sure_sigmas = 4; /* of a logarithm */

typedef struct stretch {
    bool is_in_row;
    int line, start; /* its row or column, and its first area along that */
} stretch;

typedef struct change {
    double value, variance; /* of a logarithm */
} change;

void jf_rim_shadows_add(jf_rim_shadows *own, const jf_moments areas[JF_AREAS])
{
    for (int area = 0; area < JF_AREAS; area++) {
        own->open.counts[area] += areas[area].sum;
        own->open.pixels[area] += areas[area].count;
    }
}

static int area_of(stretch at, int step)
{
    const int along = at.start + step;
    return at.is_in_row ? at.line * JF_AREAS_A_SIDE + along : along * JF_AREAS_A_SIDE + at.line;
}

/* NaN if it has no pixels. */
static change light_of(const jf_area_light *light, stretch at)
{
    double counts = 0, pixels = 0;
    for (int step = 0; step < STRETCH; step++) {
        const int area = area_of(at, step);
        counts += (double)light->counts[area], pixels += (double)light->pixels[area];
    }
    counts = fmax(counts, 1);
    return (change){pixels > 0 ? log(counts / pixels) : NAN, 1 / counts};
}

static change difference(change one, change other)
{
    return (change){one.value - other.value, one.variance + other.variance};
}

/* It is held against a stretch further in, since the whole background may have changed. */
static bool has_changed(const jf_rim_shadows *own, stretch rim)
{
    const stretch inner = {rim.is_in_row, rim.line + (rim.line < LINES ? LINES : -LINES),
                           rim.start};
    const change step =
        difference(difference(light_of(&own->open, rim), light_of(&own->open, inner)),
                   difference(light_of(&own->first, rim), light_of(&own->first, inner)));
    return fabs(step.value) > fmax(least_change, sure_sigmas * sqrt(step.variance));
}

static void compare_with_opposite(const jf_rim_shadows *own, stretch rim, jf_area_set *shaded)
{
    const stretch opposite = {rim.is_in_row, LAST - rim.line,
                              JF_AREAS_A_SIDE - STRETCH - rim.start};
    if (!has_changed(own, rim) || !has_changed(own, opposite))
        return;
    for (int step = 0; step < STRETCH; step++) {
        jf_area_set_add(shaded, area_of(rim, step));
        jf_area_set_add(shaded, area_of(opposite, step));
    }
}

void jf_rim_shadows_end_wedge(jf_rim_shadows *own, jf_area_set *shaded)
{
    if (!own->has_first)
        own->first = own->open, own->has_first = true;
    for (int side = 0; side < 2 * LINES; side++)
        for (int start = 0; start + STRETCH <= JF_AREAS_A_SIDE; start += STRETCH / 2)
            compare_with_opposite(own, (stretch){side % 2, side / 2, start}, shaded);
    own->open = (jf_area_light){0};
}
